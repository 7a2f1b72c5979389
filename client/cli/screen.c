#include "client/cli/screen.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

enum { LINE_BYTES = 2048 };

/* Less the last row, where the cursor rests, and the last column, which some terminals wrap at. */
static Screen measure(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (Screen){.width = (size.ws_col ?: 80) - 1U, .height = (size.ws_row ?: 24) - 1U};
}

bool screen_open(Screen *screen)
{
    const char *kind = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    *screen = (Screen){.coloured = !no_colour || !*no_colour};
    return isatty(STDOUT_FILENO) && !(kind && !strcmp(kind, "dumb"));
}

bool screen_resized(const Screen *screen)
{
    Screen now = measure();
    return now.width != screen->width || now.height != screen->height;
}

bool screen_begin(Screen *screen, Error *error)
{
    Screen now = measure();
    now.coloured = screen->coloured;
    now.used = screen->used;
    *screen = now;
    if (!(screen->out = open_memstream(&screen->text, &screen->size)))
        return fail_memory(error);
    /* What was on the screen scrolls into its history. */
    for (size_t row = 0; !screen->used && row < screen->height; row++)
        fputc('\n', screen->out);
    fputs("\033[H", screen->out);
    screen->used = true;
    return true;
}

/* The bytes of printable text that fit in `*columns`, which becomes the columns that they take. */
static int fitting(const char *text, size_t *columns)
{
    const char *end = text;
    size_t used = 0;
    while (*end) {
        utf8proc_int32_t character = 0;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)end, -1, &character);
        size_t width = (size_t)utf8proc_charwidth(character);
        if (used + width > *columns)
            break;
        used += width;
        end += length;
    }
    *columns = used;
    return (int)(end - text);
}

void screen_put(Screen *screen, Ink ink, const char *format, ...)
{
    static const int CODES[] = {0, 1, 2, 36, 32, 33, 31};
    if (screen->row >= screen->height)
        return;
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);
    size_t columns = screen->width - screen->column;
    int bytes = fitting(text, &columns);
    if (screen->coloured && ink)
        fprintf(screen->out, "\033[%dm%.*s\033[m", CODES[ink], bytes, text);
    else
        fprintf(screen->out, "%.*s", bytes, text);
    screen->column += columns;
}

void screen_move(Screen *screen, size_t column)
{
    if (column > screen->column)
        screen_put(screen, INK_PLAIN, "%*s", (int)(column - screen->column), "");
}

void screen_cell(Screen *screen, Ink ink, int width, const char *text)
{
    char copy[LINE_BYTES];
    snprintf(copy, sizeof copy, "%s", text);
    make_printable(copy);
    size_t room = (size_t)abs(width), end = screen->column + room;
    bool cut = text_width(copy) > room;
    size_t columns = room - cut;
    int bytes = fitting(copy, &columns);
    if (width < 0)
        screen_move(screen, end - columns - cut);
    screen_put(screen, ink, "%.*s%s", bytes, copy, cut ? "…" : "");
    screen_move(screen, end + 2);
}

void screen_bar(Screen *screen, Ink ink, double fraction, size_t width)
{
    for (size_t cell = 0; cell < width; cell++) {
        bool done = (double)cell + 0.5 <= fraction * (double)width;
        screen_put(screen, done ? ink : INK_DIM, "%s", done ? "━" : "┄");
    }
}

void screen_end_line(Screen *screen)
{
    if (screen->row++ < screen->height)
        fputs("\033[K\n", screen->out);
    screen->column = 0;
}

bool screen_show(Screen *screen, Error *error)
{
    fputs("\033[J", screen->out);
    bool made = !fclose(screen->out);
    /* Past stdio, which would write it a line at a time and so make it flicker. */
    ssize_t count = 0;
    for (size_t sent = 0; made && count >= 0 && sent < screen->size; sent += (size_t)count)
        count = write(STDOUT_FILENO, screen->text + sent, screen->size - sent);
    int problem = errno;
    free(screen->text);
    return (made || fail_memory(error)) &&
           (count >= 0 || fail(error, ERROR_FAILED, "cannot write to the terminal: %s", strerror(problem)));
}

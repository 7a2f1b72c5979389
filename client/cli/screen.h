/* A view that redraws a whole terminal. It changes none of the terminal's modes,
 * so however the program ends or is suspended, there is nothing to put back. */
#pragma once

#include "client/cli/print.h"
#include "src/base/error.h"

#include <stdio.h>

typedef enum { INK_PLAIN, INK_BOLD, INK_DIM, INK_BLUE, INK_GREEN, INK_YELLOW, INK_RED } Ink;

typedef struct {
    bool coloured, used;
    size_t width, height; /* that a frame may fill */
    /* The frame in hand. */
    FILE *out;
    char *text;
    size_t size, row, column;
} Screen;

/* False when standard output is no terminal that can be redrawn. */
bool screen_open(Screen *screen);
bool screen_resized(const Screen *screen);
bool screen_begin(Screen *screen, Error *error);
/* Adds to the line. The text is made printable, and cut where the screen ends. */
void screen_put(Screen *screen, Ink ink, const char *format, ...) PRINTF_LIKE(3);
/* The same in exactly `width` columns, to the right if that is negative, and then a gap. */
void screen_cell(Screen *screen, Ink ink, int width, const char *text);
void screen_bar(Screen *screen, Ink ink, double fraction, size_t width);
void screen_move(Screen *screen, size_t column);
void screen_end_line(Screen *screen);
bool screen_show(Screen *screen, Error *error);

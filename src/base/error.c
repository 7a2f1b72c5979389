#include "src/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* A message travels as UTF-8 and is shown as one line, whatever it quotes and wherever it was cut. */
static void keep_printable(char *text)
{
    while (*text) {
        utf8proc_int32_t character = 0;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
        if (length < 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
            length = length < 0 ? 1 : length;
            memset(text, '?', (size_t)length);
        }
        text += length;
    }
}

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    Error made = {.kind = kind}; /* apart, so that the arguments may quote the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    keep_printable(made.message);
    *error = made;
}

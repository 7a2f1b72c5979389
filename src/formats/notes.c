#include "src/formats/notes.h"

#include <stdarg.h>
#include <stdio.h>

void add_note(json_t *notes, const char *format, ...)
{
    Error printable; /* a note quotes the file just as an error does */
    char text[sizeof printable.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error_set(&printable, ERROR_NONE, "%s", text);
    json_array_append_new(notes, json_string(printable.message));
}

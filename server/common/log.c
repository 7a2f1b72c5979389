#include "server/common/log.h"

#include "src/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void log_event(const char *format, ...)
{
    Error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.message, sizeof line.message, format, arguments);
    va_end(arguments);
    error_set(&line, ERROR_NONE, "%s", line.message); /* so that users' text cannot forge a line */

    char stamp[32];
    struct tm parts;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    fprintf(stderr, "%s %s\n", stamp, line.message);
}

double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

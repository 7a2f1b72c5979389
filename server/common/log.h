/* One line an event, on standard error, from any thread. */
#pragma once

void log_event(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Seconds since 1970. */
double wall_seconds(void);

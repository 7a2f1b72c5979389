/* A line plot for a terminal, in Braille dots. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *title; /* written as it is, so never a user's text */
    size_t count;
    const double *x, *y; /* x rises; the line breaks where y is not finite */
    const double *error; /* NULL, or the half height of a bar at each point */
    bool logarithmic;    /* in y */
} Plot;

enum { PLOT_LEAST_WIDTH = 32, PLOT_MOST_WIDTH = 256, PLOT_LEAST_HEIGHT = 5, PLOT_MOST_HEIGHT = 64 };

/* Writes `height` lines of at most `width` columns, the title and the axes included, once both are brought
 * within the limits. */
void plot_draw(FILE *out, const Plot *plot, size_t width, size_t height);

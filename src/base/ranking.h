/* The top rows of a summary. */
#pragma once

#include <math.h>
#include <stddef.h>

enum { TOP_ROWS = 20 };

/* The parameters whose values are largest in size, largest first. */
typedef struct {
    size_t count, parameter[TOP_ROWS + 1];
    double size[TOP_ROWS + 1];
} Ranking;

static inline void ranking_add_value(Ranking *top, size_t parameter, double value)
{
    size_t place = top->count;
    for (; place && top->size[place - 1] < fabs(value); place--) {
        top->parameter[place] = top->parameter[place - 1];
        top->size[place] = top->size[place - 1];
    }
    top->parameter[place] = parameter;
    top->size[place] = fabs(value);
    top->count += top->count < TOP_ROWS;
}

static inline void ranking_add(Ranking *top, const double *values, size_t parameter)
{
    ranking_add_value(top, parameter, values[parameter]);
}

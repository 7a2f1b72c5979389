#include "src/train/optimiser.h"

#include "src/kernel/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { PIECE = 1 << 15 }; /* of the parameters, for one thread to step */

static const double MEAN_PULL = 0.1, SQUARE_PULL = 0.01, LENGTH_PULL = 0.05, CLIP_OVER_USUAL = 4;

Momentum momentum_take(Arena *arena, const Descent *descent, size_t parameters)
{
    size_t count = descent->rule == RULE_ADAM ? parameters : 0;
    Momentum momentum;
    momentum.usual_length = ARENA_TAKE(arena, double, 1);
    momentum.mean = ARENA_TAKE(arena, float, count);
    momentum.square = ARENA_TAKE(arena, float, count);
    return momentum;
}

double descent_rate(const Descent *descent, size_t iteration)
{
    double done = (double)iteration / (double)descent->iterations;
    if (descent->schedule == SCHEDULE_COSINE)
        return descent->rate * (1 + cos(M_PI * done)) / 2;
    return descent->schedule == SCHEDULE_INVERSE ? descent->rate / (1 + 20 * done) : descent->rate;
}

/* Returns the factor that shortens the gradient. */
static double clip(const Descent *descent, double length, double *usual)
{
    double most = descent->clip ? descent->clip : *usual ? CLIP_OVER_USUAL * *usual : INFINITY;
    *usual += (*usual ? LENGTH_PULL : 1) * (fmin(length, most) - *usual);
    return length > most ? most / length : 1;
}

static void step_plainly(float *restrict values, const float *gradient, size_t count, float rate)
{
    for (size_t i = 0; i < count; i++)
        values[i] -= rate * gradient[i];
}

typedef struct {
    Rule rule;
    Parameters *parameters;
    const Momentum *momentum;
    double scale, rate, floor;
} Stride;

static void step_piece(const void *context, size_t piece)
{
    const Stride *stride = context;
    const Parameters *parameters = stride->parameters;
    unsigned mode = set_float_mode(FLUSH_TO_ZERO);
    for (const Part *part = parameters->parts; part < parameters->parts + PARTS; part++) {
        size_t first = MAX(part->first, piece * PIECE),
               end = MIN(part->first + part->count, (piece + 1) * PIECE);
        if (!part->pace || first >= end)
            continue;
        if (stride->rule == RULE_PLAIN)
            step_plainly(parameters->values + first, parameters->gradient + first, end - first,
                         (float)(stride->rate * stride->scale * part->pace));
        else
            kernel_current()->adam(&(Adam){end - first, parameters->gradient + first,
                                           parameters->values + first, stride->momentum->mean + first,
                                           stride->momentum->square + first, (float)stride->scale,
                                           (float)MEAN_PULL, (float)SQUARE_PULL,
                                           (float)(stride->rate * part->pace), (float)stride->floor});
    }
    set_float_mode(mode);
}

void descent_step(const Descent *descent, size_t iteration, double length, const Momentum *momentum,
                  Parameters *parameters, Team *team)
{
    Stride stride = {descent->rule, parameters, momentum,
                     .scale = clip(descent, length, momentum->usual_length),
                     .rate = descent_rate(descent, iteration)};
    double steps = (double)iteration + 1, trained = 0;
    /* The moments start at zero, and make up only this much of their due. */
    double mean_share = 1 - pow(1 - MEAN_PULL, steps), root_share = sqrt(1 - pow(1 - SQUARE_PULL, steps));
    for (const Part *part = parameters->parts; part < parameters->parts + PARTS; part++)
        trained += part->pace ? (double)part->count : 0;
    stride.floor = descent->damping * *momentum->usual_length / sqrt(trained) * root_share + 1e-18;
    stride.rate *= descent->rule == RULE_ADAM ? root_share / mean_share : 1;
    team_share_out(team, howmany(parameters->count, PIECE), step_piece, &stride);
}

#include "src/estimate/tally.h"

#include <math.h>
#include <string.h>

enum { SIDE_BY_SIDE = 8 }; /* partial sums, so that a long sum vectorises */

Tally *tally_take(Arena *arena, size_t size)
{
    Tally *tally = arena_take(arena, sizeof(Tally) + 2 * size * sizeof(double));
    if (tally)
        tally->size = size;
    return tally;
}

void tally_clear(Tally *tally)
{
    *tally = (Tally){.size = tally->size};
    memset(tally->cells, 0, 2 * tally->size * sizeof(double));
}

/* Welford's update. Each batch after the first adds, on average, the variance of its own sum. */
void tally_add(Tally *tally, const float *sums, double samples)
{
    double *restrict mean = tally->cells, *restrict scatter = tally->cells + tally->size;
    double pull = 1 / (tally->samples + samples), weight = tally->samples * pull;
    double parts[SIDE_BY_SIDE] = {0}, added = 0;
    for (size_t first = 0, size = tally->size; first < size; first += SIDE_BY_SIDE)
        for (size_t i = 0, count = size - first < SIDE_BY_SIDE ? size - first : SIDE_BY_SIDE; i < count;
             i++) {
            double deviation = sums[first + i] - samples * mean[first + i];
            mean[first + i] += deviation * pull;
            scatter[first + i] += deviation * deviation * weight;
            parts[i] += deviation * deviation * weight;
        }
    for (size_t i = 0; i < SIDE_BY_SIDE; i++)
        added += parts[i];
    tally->scatter += added;
    tally->largest_scatter = fmax(tally->largest_scatter, added);
    tally->first_samples = tally->batches ? tally->first_samples : samples;
    tally->samples += samples;
    tally->batches++;
}

double tally_variance_scale(const Tally *tally)
{
    return tally->batches < 2 ? INFINITY : 1 / ((tally->samples - tally->first_samples) * tally->samples);
}

/* The kernels work in floats, so nothing is known more closely than this. */
static const double FLOAT_ERROR = 4e-7;

static double variance(double mean, double scatter, double scale)
{
    return scatter * scale + FLOAT_ERROR * FLOAT_ERROR * mean * mean;
}

double tally_stderr(const Tally *tally, size_t entry)
{
    if (tally->batches < 2)
        return INFINITY;
    return sqrt(
        variance(tally->cells[entry], tally->cells[tally->size + entry], tally_variance_scale(tally)));
}

bool tally_is_lopsided(const Tally *tally)
{
    return tally->largest_scatter > 0.35 * tally->scatter;
}

Power tally_power(const Tally *tally, size_t first, size_t count)
{
    if (tally->batches < 2)
        return (Power){INFINITY, 0, INFINITY};
    double scale = tally_variance_scale(tally), noise = 0, length = 0, fourth = 0;
    for (size_t entry = first; entry < first + count; entry++) {
        double mean = tally->cells[entry], own = variance(mean, tally->cells[tally->size + entry], scale);
        noise += own;
        length += mean * mean;
        fourth += own * own;
    }
    return (Power){noise, length - noise, sqrt(2 * fourth)};
}

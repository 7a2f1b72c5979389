/* The likelihood ratio: each unit's surprise, times the residual that followed. The samples' horizons
 * overlap, so one costs a single step. */
#include "src/estimate/path.h"

typedef struct {
    Path path;
    float *credit;
} Scratch;

static Scratch lay_out(Arena *arena, const Block *block, const Sampling *sampling)
{
    Scratch scratch = {.path = path_take(arena, block, sampling, false)};
    scratch.credit = take_floats(arena, block);
    return scratch;
}

static size_t scratch_bytes(const Block *block, const Sampling *sampling)
{
    Arena arena = {0};
    lay_out(&arena, block, sampling);
    return arena.used;
}

static double work(const Network *network, const Sampling *sampling)
{
    return path_work(network, sampling, 0);
}

static size_t shape(const Network *network, double relaxation, Sampling *sampling)
{
    (void)relaxation;
    const size_t most_floats = 1 << 24;
    size_t lanes = lanes_for(network, 1), fit = most_floats / (network->units * lanes);
    sampling->spacing = path_spacing(sampling->horizon, fit > 4 ? fit : 4);
    return lanes;
}

/* The sum of the last `length` residuals, less the baseline. */
typedef struct {
    double sum[LANES_MAX];
    _Alignas(64) float centred[LANES_MAX];
} Window;

static void slide(Window *window, const Path *path, size_t length, double baseline)
{
    static const float nothing[LANES_MAX];
    size_t time = path->now - 1;
    const float *entering = path_residual(path, time);
    const float *leaving = time >= length ? path_residual(path, time - length) : nothing;
    for (size_t lane = 0; lane < path->lanes; lane++) {
        window->sum[lane] += (double)entering[lane] - leaving[lane];
        window->centred[lane] = (float)(window->sum[lane] - (double)length * baseline);
    }
}

static void sample(Sampler *sampler, void *memory)
{
    const Sampling *sampling = &sampler->sampling;
    Scratch scratch = lay_out(&(Arena){.memory = memory}, &sampler->chains->block, sampling);
    Path *path = &scratch.path;
    Window whole = {0}, tail = {0};
    for (size_t time = 0; path_advance(path, sampler);) {
        slide(&whole, path, sampling->horizon, sampling->baseline);
        slide(&tail, path, sampling->tail, sampling->baseline);
        if (path_sample_due(path, &time))
            sampler_credit(sampler, path_state(path, time),
                           (Credit){.tilts = path_tilts(path, time),
                                    .next = path_state(path, time + 1),
                                    .sum = whole.centred,
                                    .tail = tail.centred,
                                    .credit = scratch.credit});
    }
}

const Estimator SCORE = {"score", .needs_out_edges = false, shape, scratch_bytes, work, sample};

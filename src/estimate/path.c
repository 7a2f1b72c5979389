#include "src/estimate/path.h"

#include <string.h>

Path path_take(Arena *arena, const Block *block, const Sampling *sampling, bool every_step)
{
    Path path = {.lanes = block->lanes,
                 .state_stride = state_bytes(block),
                 .floats = block->network->units * block->lanes,
                 .horizon = sampling->horizon,
                 .spacing = sampling->spacing,
                 .steps = (sampling->samples - 1) * sampling->spacing + sampling->horizon + 1,
                 .depth = sampling->horizon + 2,
                 .sample_depth = sampling->horizon / sampling->spacing + 1,
                 .every_step = every_step};
    path.states = ARENA_TAKE(arena, Bits, path.depth * path.state_stride);
    path.residuals = ARENA_TAKE(arena, float, path.depth *path.lanes);
    path.noises = ARENA_TAKE(arena, Noise, path.sample_depth * path.lanes);
    size_t samples_kept = sampling->samples < path.sample_depth ? sampling->samples : path.sample_depth;
    path.tilts = ARENA_TAKE(arena, float, (every_step ? path.depth : samples_kept) * path.floats);
    path.draws = ARENA_TAKE(arena, uint32_t, every_step ? path.depth * path.floats : 0);
    return path;
}

bool path_advance(Path *path, Sampler *sampler)
{
    Chains *chains = sampler->chains;
    size_t now = path->now;
    if (!now)
        memcpy(path_state(path, 0), chains->state, path->state_stride);
    if (now == path->steps || chains->stopped) {
        memcpy(chains->state, path_state(path, now), path->state_stride);
        return false;
    }
    bool sample = now % path->spacing == 0 && now + path->horizon < path->steps;
    sampler_step(sampler, (Step){.from = path_state(path, now),
                                 .to = path_state(path, now + 1),
                                 .residual = path_residual(path, now),
                                 .tilts = sample || path->every_step ? path_tilts(path, now) : NULL,
                                 .draws = path->every_step ? path_draws(path, now) : NULL});
    if (sample)
        memcpy(path_noise(path, now), chains->noise, path->lanes * sizeof(Noise));
    path->now++;
    return true;
}

bool path_sample_due(const Path *path, size_t *time)
{
    *time = path->now - 1 - path->horizon;
    return path->now > path->horizon && *time % path->spacing == 0;
}

double path_work(const Network *network, const Sampling *sampling, double extra)
{
    Workload work = workload_of(network);
    double sample = (double)sampling->spacing * work.step + work.accumulate + extra;
    return (double)sampling->horizon * work.step + (double)sampling->samples * sample;
}

size_t path_spacing(size_t horizon, size_t most_samples)
{
    return horizon / most_samples + 1;
}

Phantom phantom_take(Arena *arena, const Block *block)
{
    Phantom phantom;
    phantom.state = take_state(arena, block);
    phantom.spare = take_state(arena, block);
    phantom.noise = ARENA_TAKE(arena, Noise, block->lanes);
    phantom.residual = ARENA_TAKE(arena, float, block->lanes);
    phantom.sum = ARENA_TAKE(arena, float, block->lanes);
    phantom.tail = ARENA_TAKE(arena, float, block->lanes);
    return phantom;
}

void phantom_follow(Phantom *phantom, const Path *path, Sampler *sampler, size_t time)
{
    size_t lanes = path->lanes;
    memcpy(phantom->noise, path_noise(path, time), lanes * sizeof(Noise));
    memset(phantom->sum, 0, lanes * sizeof(float));
    memset(phantom->tail, 0, lanes * sizeof(float));
    for (size_t lag = 1; lag <= path->horizon && !sampler->chains->stopped; lag++) {
        if (!memcmp(phantom->state, path_state(path, time + lag), path->state_stride))
            return;
        Bits *from = phantom->state, *to = phantom->spare;
        objective_step(&sampler->objective, sampler->chains,
                       (Step){.from = from,
                              .to = lag < path->horizon ? to : NULL,
                              .noise = phantom->noise,
                              .residual = phantom->residual});
        phantom->state = to;
        phantom->spare = from;
        const float *own = path_residual(path, time + lag);
        float in_tail = lag + sampler->sampling.tail > path->horizon ? 1 : 0;
        for (size_t lane = 0; lane < lanes; lane++) {
            float difference = own[lane] - phantom->residual[lane];
            phantom->sum[lane] += difference;
            phantom->tail[lane] += in_tail * difference;
        }
    }
}

#include "src/estimate/mixing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_WINDOW = 16, SURE_WINDOW = 128, LAST_WINDOW = 1 << 18, TIMES_A_WINDOW = 6 };
enum { ACTIVITY, COST, COLLECTIVE_SERIES };

/* Sums over chains, of each one's window mean and of its square. */
typedef struct {
    double sum, squares;
} Moments;

typedef struct {
    Moments all, groups[START_GROUPS];
    Moments drift;  /* the window's second half less its first */
    double squares; /* each chain's mean square */
} Series;

/* Nothing but doubles, so that two add element by element. */
typedef struct {
    Series series[COLLECTIVE_SERIES];
    double group_sizes[START_GROUPS];
    Moments beat; /* the activity at odd steps less that at even ones */
    Moments units[];
} Window;

typedef struct {
    const CostTable *table;
    size_t lanes, length, bytes;
    Window *window;
} Watch;

typedef struct {
    CostScratch cost;
    float *counts;
} Scratch;

static Scratch lay_out(Arena *arena, const Watch *watch, const Network *network)
{
    Scratch scratch = {.counts = ARENA_TAKE(arena, float, network->units * watch->lanes)};
    if (watch->table)
        scratch.cost = cost_scratch_take(arena, watch->table, watch->lanes);
    return scratch;
}

static void add_moments(Moments *moments, double value)
{
    moments->sum += value;
    moments->squares += value * value;
}

/* Each lane's sums over a window. */
typedef struct {
    double half[2][LANES_MAX], squares[LANES_MAX];
} Trace;

static void trace(Trace *sums, const float *values, size_t lanes, size_t half)
{
    for (size_t lane = 0; lane < lanes; lane++) {
        sums->half[half][lane] += values[lane];
        sums->squares[lane] += (double)values[lane] * values[lane];
    }
}

static void trace_activity(Trace *sums, Chains *chains, size_t half)
{
    _Alignas(64) float values[LANES_MAX] = {0};
    chains->kernel->weigh(&chains->block, chains->state, NULL, chains->block.network->units, (PerUnit){0},
                          values);
    trace(sums, values, chains->block.lanes, half);
}

static void summarise(Window *window, const Trace *traces, const Trace *odd, const Chains *chains,
                      double looks)
{
    for (size_t lane = 0; lane < chains->block.lanes; lane++) {
        size_t group = (chains->slice->index * chains->block.lanes + lane) % START_GROUPS;
        window->group_sizes[group]++;
        for (size_t kind = 0; kind < COLLECTIVE_SERIES; kind++) {
            Series *series = &window->series[kind];
            double early = traces[kind].half[0][lane] / looks, late = traces[kind].half[1][lane] / looks;
            add_moments(&series->all, early + late);
            add_moments(&series->groups[group], early + late);
            add_moments(&series->drift, late - early);
            series->squares += traces[kind].squares[lane] / looks;
            if (kind == ACTIVITY)
                add_moments(&window->beat, odd->half[0][lane] / looks - early - late);
        }
    }
}

static void watch_block(const void *context, Chains *chains, void *memory, void *output)
{
    const Watch *watch = context;
    const Network *network = chains->block.network;
    size_t lanes = watch->lanes, looks = watch->length / 2;
    Scratch scratch = lay_out(&(Arena){.memory = memory}, watch, network);
    memset(scratch.counts, 0, network->units * lanes * sizeof *scratch.counts);
    _Alignas(64) float ones[LANES_MAX], zeros[LANES_MAX] = {0}, costs[LANES_MAX];
    for (size_t lane = 0; lane < LANES_MAX; lane++)
        ones[lane] = 1;
    Trace traces[COLLECTIVE_SERIES] = {0}, odd = {0};
    for (size_t look = 0; look < looks && !chains->stopped; look++) {
        size_t half = look >= looks / 2;
        chains_run(chains, 1);
        trace_activity(&odd, chains, 0);
        chains_run(chains, 1);
        trace_activity(&traces[ACTIVITY], chains, half);
        chains->kernel->spread(&chains->block, chains->state, NULL, network->units, ones, zeros,
                               scratch.counts);
        if (watch->table) {
            Objective objective = cost_objective(&scratch.cost, NULL);
            objective_values(&objective, chains, chains->state, costs);
            trace(&traces[COST], costs, lanes, half);
        }
    }
    Window *window = output;
    summarise(window, traces, &odd, chains, (double)looks);
    for (size_t unit = 0; unit < network->units; unit++) {
        Moments counts = {0};
        for (size_t lane = 0; lane < lanes; lane++)
            add_moments(&counts, scratch.counts[unit * lanes + lane]);
        window->units[unit] = (Moments){counts.sum / (double)looks, counts.squares / (double)(looks * looks)};
    }
}

static void add_block(void *context, size_t index, const void *output)
{
    (void)index;
    const Watch *watch = context;
    for (size_t i = 0; i < watch->bytes / sizeof(double); i++)
        ((double *)watch->window)[i] += ((const double *)output)[i];
}

static double variance_of(Moments moments, double count)
{
    return fmax(moments.squares / count - pow(moments.sum / count, 2), 0);
}

static double autocorrelation_time(Moments means, double squares, double chains, size_t length)
{
    double variance = variance_of((Moments){means.sum, squares}, chains);
    bool varies = variance > 1e-12 * squares / chains;
    return varies ? (double)length * fmin(variance_of(means, chains) / variance, 1) : 0;
}

/* Whether the series still shows where its chains began. This sees a small lasting difference that the
 * autocorrelation time would miss. */
static bool remembers_start(const Window *window, const Series *series, double chains)
{
    const double sure = 4.5 * 4.5, rounding = 1e-12 * series->squares / chains;
    const double *size = window->group_sizes;
    for (size_t a = 0; a < START_GROUPS; a++) {
        size_t b = (a + 1) % START_GROUPS;
        double gap = series->groups[a].sum / size[a] - series->groups[b].sum / size[b];
        if (gap * gap > sure * variance_of(series->all, chains) * (1 / size[a] + 1 / size[b]) + rounding)
            return true;
    }
    return pow(series->drift.sum / chains, 2) > sure * variance_of(series->drift, chains) / chains + rounding;
}

static MixingState judge(Mixing *mixing, const Watch *watch, const Ensemble *ensemble, bool strict)
{
    const Window *window = watch->window;
    double chains = (double)ensemble->chains, collective = 0, most = (double)watch->length / TIMES_A_WINDOW;
    bool remembers = false;
    mixing->slowest_unit = 0;
    for (size_t unit = 0; unit < ensemble->network->units; unit++) {
        Moments means = window->units[unit];
        mixing->unit_mean[unit] = (float)(means.sum / chains);
        mixing->unit_time[unit] = (float)autocorrelation_time(means, means.sum, chains, watch->length);
        if (mixing->unit_time[unit] > mixing->unit_time[mixing->slowest_unit])
            mixing->slowest_unit = unit;
    }
    for (const Series *series = window->series; series < window->series + COLLECTIVE_SERIES; series++) {
        collective =
            fmax(collective, autocorrelation_time(series->all, series->squares, chains, watch->length));
        remembers |= strict && remembers_start(window, series, chains);
    }
    mixing->cost_mean = window->series[COST].all.sum / chains;
    mixing->cost_variance =
        variance_of((Moments){window->series[COST].all.sum, window->series[COST].squares}, chains);
    mixing->collective = fmax(mixing->collective, collective);
    mixing->relaxation = fmax(2, fmax(collective, mixing->unit_time[mixing->slowest_unit]));
    if (mixing->relaxation <= most && !remembers)
        return MIXING_DONE;
    if (watch->length < SURE_WINDOW || mixing->relaxation <= most)
        return MIXING_UNFINISHED;
    size_t slow = 0;
    for (size_t unit = 0; unit < ensemble->network->units; unit++)
        slow += mixing->unit_time[unit] > most;
    if (slow == 1 || (slow && collective <= most && slow * 10 < ensemble->network->units))
        return MIXING_STUCK_UNIT;
    return window->beat.squares / chains > variance_of(window->series[ACTIVITY].all, chains)
               ? MIXING_ALTERNATING
               : MIXING_BASINS;
}

/* The length of the window after this one, or 0 when there is to be none. */
static size_t next_window(const Mixing *mixing, const Ensemble *ensemble, const Settings *settings,
                          size_t length)
{
    /* Chains that need over an eighth of the budget to mix leave too little for a gradient. */
    bool affordable =
        length < SURE_WINDOW || 16 * ensemble->pool->work < settings->seconds * NOMINAL_WORK_A_SECOND;
    double steps = (double)(ensemble->pool->steps + 2 * length * ensemble->chains);
    bool wanted = mixing->state != MIXING_DONE && settings->burn_in < 0;
    return wanted && affordable && length < LAST_WINDOW && 2 * steps < settings->steps ? 2 * length : 0;
}

RoundEnd mixing_run(Mixing *mixing, Ensemble *ensemble, const CostTable *table, const Settings *settings,
                    Error *error)
{
    const Network *network = ensemble->network;
    Watch watch = {table, lanes_for(network, 1), FIRST_WINDOW,
                   sizeof(Window) + network->units * sizeof(Moments), NULL};
    if (settings->burn_in >= 0) /* whole pairs of looks */
        watch.length = settings->burn_in < 4 ? 4 : ((size_t)settings->burn_in + 3) / 4 * 4;
    *mixing =
        (Mixing){.state = MIXING_UNFINISHED, .start = settings->start, .relaxation = 2, .collective = 2};
    mixing->unit_time = calloc(network->units, sizeof(float));
    mixing->unit_mean = calloc(network->units, sizeof(float));
    watch.window = malloc(watch.bytes);
    RoundEnd end = (mixing->unit_time && mixing->unit_mean && watch.window) || fail_memory(error)
                       ? ROUND_DONE
                       : ROUND_FAILED;
    Arena scratch = {0};
    lay_out(&scratch, &watch, network);
    for (; end == ROUND_DONE && watch.length;
         watch.length = next_window(mixing, ensemble, settings, watch.length)) {
        memset(watch.window, 0, watch.bytes);
        end = ensemble_run(ensemble,
                           &(Task){watch.lanes,
                                   0,
                                   ensemble->chains / watch.lanes,
                                   scratch.used,
                                   watch.bytes,
                                   &watch,
                                   watch_block,
                                   add_block,
                                   {watch.window, watch.bytes}},
                           error);
        if (end == ROUND_DONE) {
            mixing->burn_in += watch.length;
            mixing->state = judge(mixing, &watch, ensemble, settings->burn_in < 0);
            team_progress(ensemble->team, (Progress){"burn-in", 0, NAN, ensemble->pool->steps});
        }
    }
    free(watch.window);
    return end;
}

void mixing_close(Mixing *mixing)
{
    free(mixing->unit_time);
    free(mixing->unit_mean);
    *mixing = (Mixing){0};
}

void mixing_explain(const Mixing *mixing, const Names *names, char *text, size_t size)
{
    const char *unit = names->text[mixing->slowest_unit];
    size_t steps = mixing->burn_in;
    if (mixing->state == MIXING_BASINS)
        snprintf(text, size,
                 "the chains did not mix: after %zu steps they were still in two basins or more; %s", steps,
                 mixing->start == START_MIXED ? "study one with --start on or --start off, or raise --time"
                                              : "they part even from one start, so raise --time");
    else if (mixing->state == MIXING_ALTERNATING)
        snprintf(text, size,
                 "the chains did not mix: after %zu steps they still alternated in a cycle of period two, on "
                 "opposite beats",
                 steps);
    else if (mixing->state == MIXING_STUCK_UNIT)
        snprintf(text, size,
                 "the chains did not mix: after %zu steps the slow unit %s still depended on where it began; "
                 "hold it with --clamp, or raise --time",
                 steps, unit);
    else
        snprintf(text, size,
                 "the chains had not mixed when the burn-in ended, after %zu steps; allow it more time",
                 steps);
}

double decay_of(double autocorrelation_time)
{
    return sqrt(fmax(autocorrelation_time - 2, 0) / (autocorrelation_time + 2));
}

size_t mixing_gap(const Mixing *mixing)
{
    double slowest = fmax(mixing->relaxation, mixing->collective);
    return (size_t)ceil(1.5 * (mixing->state == MIXING_DONE ? slowest : fmin(slowest, FIRST_WINDOW)));
}

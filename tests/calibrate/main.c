/* Holds each sampling estimator's error bars against exact answers, and fails when they fall short. Each core
 * takes one model at a time, so a run has half or less of the daemon's speed in its budget. */
#include "tests/support/known.h"

#include <math.h>
#include <popt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

enum { ESTIMATOR_COUNT = 4, WORST_SHOWN = 12, MOST_THREADS = 256 };
static const char *const ESTIMATORS[ESTIMATOR_COUNT] = {"spmvd", "mvd", "adjoint", "score"};

static struct {
    char *estimators, *families, *costs;
    int first, count, threads, hard, verbose;
    double seconds, error;
} options = {.count = 216, .seconds = 60, .error = 0.02};

typedef struct {
    size_t model, estimator;
    KnownFamily family;
    KnownCost cost;
    const HardCase *hard;
    char label[sizeof((Known){0}).label];
    const char *fault;
    Verdict verdict;
} Run;

static Run *runs;
static size_t run_count;
static atomic_size_t next_run;

static bool listed(const char *list, const char *name)
{
    for (size_t length = 0; list && *list; list += length + (list[length] == ','))
        if ((length = strcspn(list, ",")) == strlen(name) && !strncmp(list, name, length))
            return true;
    return !list;
}

static void plan(Run run)
{
    for (run.estimator = 0; run.estimator < ESTIMATOR_COUNT; run.estimator++) {
        if (!listed(options.estimators, ESTIMATORS[run.estimator]))
            continue;
        if (!(runs = reallocarray(runs, run_count + 1, sizeof *runs)))
            abort();
        runs[run_count++] = run;
    }
}

static double excess(const Run *run)
{
    return run->verdict.converged ? run->verdict.true_error / run->verdict.reported_error : 0;
}

static void print_run(const Run *run)
{
    const Verdict *verdict = &run->verdict;
    double scale = verdict->norm > 1e-12 * verdict->true_error ? verdict->norm : 1;
    printf("| %s | %zu: %s | %.2g | %.2g | %.0f%% | %.2g | %s%s%s |\n", ESTIMATORS[run->estimator],
           run->model, run->label, verdict->true_error / scale, verdict->reported_error / scale,
           100 * verdict->covered, verdict->seconds, run->fault ? run->fault : "",
           run->fault && *verdict->reason ? ": " : "", verdict->reason);
    (void)fflush(stdout);
}

static void print_run_headings(const char *title)
{
    printf("\n%s\n\n| Estimator | Model | True error | Reported | Covered | Seconds | Not converged |\n"
           "|---|---|---|---|---|---|---|\n",
           title);
}

static void perform(Run *run)
{
    json_t *request =
        json_pack("{ss sI sf sf}", "estimator", ESTIMATORS[run->estimator], "seed", (json_int_t)run->model,
                  "seconds", options.seconds, "relative_error", options.error);
    if (run->hard) {
        (void)snprintf(run->label, sizeof run->label, "%s", run->hard->name);
        run->fault = hard_case_judge(run->hard, request, &run->verdict);
        if (!run->fault && run->hard->must_converge && !run->estimator && !run->verdict.converged)
            run->fault = "must converge";
        return;
    }
    Known known;
    known_draw(&known, run->family, run->cost, run->model);
    memcpy(run->label, known.label, sizeof run->label);
    run->verdict = known_judge(&known, request);
    known_close(&known);
}

static void *work(void *unused)
{
    for (size_t index; (index = next_run++) < run_count;) {
        perform(&runs[index]);
        if (options.verbose || options.hard)
            print_run(&runs[index]);
    }
    return unused;
}

/* Of one family or cost, or with neither of all. Returns whether the figures are within their limits. */
static bool summarise(size_t estimator, const char *part)
{
    double all = 0, converged = 0, covered = 0, cost_covered = 0, wrong = 0, squares = 0, seconds = 0;
    for (const Run *run = runs; run < runs + run_count; run++) {
        if (run->estimator != estimator ||
            (part && part != KNOWN_FAMILY_NAMES[run->family] && part != KNOWN_COST_NAMES[run->cost]))
            continue;
        all++;
        seconds += run->verdict.seconds;
        if (!run->verdict.converged)
            continue;
        converged++;
        covered += run->verdict.covered;
        cost_covered += run->verdict.cost_covered;
        wrong += excess(run) > 2;
        squares += pow(excess(run), 2);
    }
    bool passes = covered >= 0.92 * converged && covered <= 0.98 * converged && wrong < 0.01 * converged &&
                  (estimator || converged >= 0.9 * all);
    if (all)
        printf("| %s | %s | %.0f of %.0f | %.1f%% | %.1f%% | %.2f | %.0f | %.3g | %s |\n",
               ESTIMATORS[estimator], part ? part : "**all**", converged, all, 100 * covered / converged,
               100 * cost_covered / converged, sqrt(squares / converged), wrong, seconds,
               part     ? ""
               : passes ? "pass"
                        : "FAIL");
    return passes || !all;
}

static int by_excess(const void *left, const void *right)
{
    return (excess(left) < excess(right)) - (excess(left) > excess(right));
}

static bool report(void)
{
    bool passes = true;
    printf("\nCoverage is that of the 95%% intervals, averaged over the converged models.\n\n"
           "| Estimator | Models | Converged | Covered | Cost covered | True/reported, rms | Over 2 | "
           "Seconds | |\n"
           "|---|---|---|---|---|---|---|---|---|\n");
    for (size_t estimator = 0; estimator < ESTIMATOR_COUNT; estimator++) {
        for (size_t family = 0; family < KNOWN_FAMILIES; family++)
            summarise(estimator, KNOWN_FAMILY_NAMES[family]);
        for (size_t cost = 0; cost < KNOWN_COSTS; cost++)
            summarise(estimator, KNOWN_COST_NAMES[cost]);
        passes &= summarise(estimator, NULL);
    }
    qsort(runs, run_count, sizeof *runs, by_excess);
    print_run_headings("The worst runs, and then those that did not converge.");
    for (size_t i = 0; i < run_count; i++)
        if (i < WORST_SHOWN || !runs[i].verdict.converged)
            print_run(&runs[i]);
    return passes;
}

static bool read_options(int argc, const char **argv)
{
    const int shown = POPT_ARGFLAG_SHOW_DEFAULT;
    const struct poptOption table[] = {
        {"estimators", 0, POPT_ARG_STRING, &options.estimators, 0, "Some of these",
         "spmvd,mvd,adjoint,score"},
        {"families", 0, POPT_ARG_STRING, &options.families, 0, "Some of these", "small,dense-sum,sparse-sum"},
        {"costs", 0, POPT_ARG_STRING, &options.costs, 0, "Some of these", "linear,quadratic,threshold"},
        {"first", 0, POPT_ARG_INT, &options.first, 0, "The first model's number, which is its seed", "N"},
        {"count", 0, POPT_ARG_INT | shown, &options.count, 0, "How many numbers to go through", "N"},
        {"seconds", 0, POPT_ARG_DOUBLE | shown, &options.seconds, 0, "The budget of each run", "S"},
        {"error", 0, POPT_ARG_DOUBLE | shown, &options.error, 0, "The accuracy to ask for", "E"},
        {"threads", 0, POPT_ARG_INT | shown, &options.threads, 0, "Runs at once", "N"},
        {"hard", 0, POPT_ARG_NONE, &options.hard, 0, "Run the hard cases, with --first as their seed", NULL},
        {"verbose", 0, POPT_ARG_NONE, &options.verbose, 0, "Print each run as it ends", NULL},
        POPT_AUTOHELP POPT_TABLEEND};
    options.threads = get_nprocs();
    poptContext parser = poptGetContext(NULL, argc, argv, table, 0);
    bool understood =
        poptGetNextOpt(parser) == -1 && !poptPeekArg(parser) && options.threads > 0 && options.first >= 0;
    poptFreeContext(parser);
    return understood;
}

int main(int argc, const char **argv)
{
    bool understood = read_options(argc, argv);
    for (const HardCase *hard = HARD_CASES; understood && options.hard && hard->name; hard++)
        plan((Run){.model = (size_t)options.first, .hard = hard});
    for (int model = options.first; understood && !options.hard && model < options.first + options.count;
         model++) {
        Run run = {.model = (size_t)model,
                   .family = model % KNOWN_FAMILIES,
                   .cost = model / KNOWN_FAMILIES % KNOWN_COSTS};
        if (listed(options.families, KNOWN_FAMILY_NAMES[run.family]) &&
            listed(options.costs, KNOWN_COST_NAMES[run.cost]))
            plan(run);
    }
    if (!run_count) {
        (void)fputs("calibrate: those options leave nothing to run; see --help\n", stderr);
        return 2;
    }
    if (options.verbose || options.hard)
        print_run_headings("Errors are relative, unless the gradient is 0.");
    pthread_t threads[MOST_THREADS];
    options.threads = options.threads < MOST_THREADS ? options.threads : MOST_THREADS;
    for (int i = 0; i < options.threads; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            abort();
    for (int i = 0; i < options.threads; i++)
        pthread_join(threads[i], NULL);
    bool passes = options.hard || report();
    for (size_t i = 0; i < run_count; i++)
        passes &= !runs[i].fault;
    return !passes;
}

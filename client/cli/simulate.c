#include "client/cli/job.h"
#include "client/cli/print.h"

static const Option SIMULATE_OPTIONS[] = {
    {"length", OPTION_INTEGER, "T", "The number of states to keep of each chain", "length"},
    {"every", OPTION_INTEGER, "N", "Keep one state in this many (default 1)", "every"},
    {"chains", OPTION_INTEGER, "K", "Independent series, written one after another (default 1)", "chains"},
    {"time", OPTION_NUMBER, "SECONDS", "Budget of time (default 60)", "seconds"},
    {"steps", OPTION_INTEGER, "N", "Budget of network updates, over all chains", "steps"},
    {0},
};

static bool prepare(Invocation *call, Submission *submission, Error *error)
{
    (void)submission;
    return option_required(call, "length", error);
}

static void print(const LittleResult *result)
{
    const json_t *summary = result->summary, *rows = json_object_get(summary, "first_states");
    size_t width = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *row = json_string_value(json_array_get(rows, i));
        for (width = 0; row && row[width]; width++)
            fputs(row[width] == '1' ? "█" : "·", stdout);
        putchar('\n');
    }
    double length = number_at(summary, "length"), units = number_at(summary, "units"),
           chains = number_at(summary, "chains");
    puts("\nA row is a state, and █ a unit that is on.");
    if ((double)json_array_size(rows) < length * chains || (double)width < units)
        say("These are %zu of %.0f states, and %zu of %.0f units; the whole series is kept with the job, for "
            "--out.",
            json_array_size(rows), length * chains, width, units);
    job_print_footer(summary);
}

const Command SIMULATE = {
    .name = "simulate",
    .arguments = "MODEL",
    .summary = "Run the network, and keep a series of its states",
    .details = "The series starts after the burn-in, so with --burn-in 0 its first row is the state that "
               "--start names. "
               "--out writes one row a state, in the model's coding, as 'little data import' reads it.",
    .example = "little simulate net --length 10000 --out series.npz\nlittle simulate net --length 20 --start "
               "on --burn-in 0",
    .options = {SIMULATE_OPTIONS, JOB_OPTIONS},
    .run = job_command,
    .prepare = prepare,
    .print = print,
};

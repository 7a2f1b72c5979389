#include "client/cli/watch.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_in(const Little__V1__Job *job, const char *state)
{
    return !strcmp(job->state, state);
}

bool job_is_active(const Little__V1__Job *job)
{
    return is_in(job, "queued") || is_in(job, "running");
}

bool job_is_doubtful(const Little__V1__Job *job)
{
    return job->converged_given_case && !job->converged;
}

const char *job_state_text(const Little__V1__Job *job)
{
    return job_is_doubtful(job) ? "not converged" : job->state;
}

Ink job_ink(const Little__V1__Job *job)
{
    if (is_in(job, "running"))
        return INK_BLUE;
    if (is_in(job, "succeeded"))
        return job_is_doubtful(job) ? INK_YELLOW : INK_GREEN;
    return is_in(job, "failed") ? INK_RED : INK_DIM;
}

ShortText job_time_left(const Little__V1__Job *job)
{
    bool known = is_in(job, "running") && job->progress > 0.005 && job->progress < 1;
    return known ? duration_text(ceil(job->seconds * (1 - job->progress) / job->progress)) : (ShortText){""};
}

ShortText job_speed(const Little__V1__Job *job)
{
    static const char *const SUFFIXES[] = {"", "K", "M", "B"};
    ShortText out = {""};
    double speed = (double)job->steps / job->seconds;
    int thousands = (int)fmin(fmax(floor(log10(speed / 0.9995) / 3), 0), 3);
    if (speed > 0 && isfinite(speed))
        snprintf(out.text, sizeof out.text, "%.3g%s", speed / pow(1000, thousands), SUFFIXES[thousands]);
    return out;
}

void job_say_state(const Little__V1__Job *job)
{
    ShortText left = job_time_left(job);
    char detail[1024] = "";
    if (is_in(job, "running"))
        snprintf(detail, sizeof detail, ", %.0f%% done after %s%s%s%s", floor(100 * job->progress),
                 duration_text(job->seconds).text, *left.text ? ", " : "", left.text,
                 *left.text ? " left" : "");
    else if (!job_is_active(job))
        snprintf(detail, sizeof detail, " after %s%s%s", duration_text(job->seconds).text,
                 *job->message ? ": " : "", job->message);
    say("job %lld (%s%s%s) %s%s", (long long)job->job, job->kind, *job->model ? " " : "", job->model,
        job_state_text(job), detail);
}

/* A client that may start the daemon would bring it back each time that someone stops it. */
static bool connect_once(Invocation *call, Error *error)
{
    if (!connect_daemon(call, error))
        return false;
    little_disconnect(call->client);
    call->client =
        little_connect(&(LittleSettings){.server = option_text(call, "server"), .never_start = true}, error);
    return call->client;
}

static bool run(Invocation *call, Error *error)
{
    int64_t job = 0;
    if ((call->arguments[0] && !parse_integer(call->arguments[0], "the job's id", &job, error)) ||
        !connect_once(call, error))
        return false;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    int interrupted = signalfd(-1, &signals, SFD_CLOEXEC);
    if (interrupted < 0)
        return fail(error, ERROR_FAILED, "cannot catch Ctrl-C: %s", strerror(errno));
    sigprocmask(SIG_BLOCK, &signals, NULL);
    little_interrupt_on(call->client, interrupted);
    bool ended = call->arguments[0] ? watch_one(call, job, error) : watch_all(call, interrupted, error);
    bool left = !ended && poll(&(struct pollfd){interrupted, POLLIN, 0}, 1, 0) > 0;
    little_interrupt_on(call->client, -1);
    close(interrupted);
    if (left && call->arguments[0])
        note("%sJob %lld carries on; 'little job cancel %lld' stops it.", isatty(STDERR_FILENO) ? " " : "",
             (long long)job, (long long)job);
    return ended || left;
}

const Command WATCH = {
    .name = "watch",
    .arguments = "[ID]",
    .summary = "Follow a job's curves, or all jobs, in the terminal",
    .details = "With an ID it replays the job and follows it to its end, and exits with 1 if the job failed "
               "or was cancelled, and with 3 if it is not converged. Without one it lists jobs as top does. "
               "Into a pipe it prints plain lines, and with --json one object a line. Ctrl-C stops the "
               "watching, not the job.",
    .example = "little watch\nlittle watch \"$(little train net --minimize mean --save calm --detach)\"",
    .run = run,
};

#include "server/mpi/launcher.h"

#include "src/base/team.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const double SECONDS_AFTER_SIGTERM = 5;

/* The daemon's own environment and the launcher's flags override these. */
static const char *const DEFAULTS[] = {
    "OMPI_MCA_hwloc_base_binding_policy=none", /* a rank has threads */
    "OMPI_MCA_odls_base_sigkill_timeout=0",    /* and nothing to tidy up */
    "SLURM_STDINMODE=0",
    "SLURM_KILL_BAD_EXIT=1",
    NULL,
};
static const char *const DEFAULTS_FOR_ROOT[] = {"OMPI_ALLOW_RUN_AS_ROOT=1",
                                                "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", NULL};

/* The child's first three descriptors, and one on which it says why it could not start. */
enum { PIPE_FAILURE = STDERR_FILENO + 1, PIPES };

static void add_defaults(char **variables, const char *const *defaults)
{
    for (; *defaults; defaults++) {
        char **place = variables;
        while (*place && strncmp(*place, *defaults, strcspn(*defaults, "=") + 1) != 0)
            place++;
        *place = *place ?: (char *)*defaults;
    }
}

static char **make_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = calloc(1, count * sizeof *variables + sizeof DEFAULTS + sizeof DEFAULTS_FOR_ROOT);
    if (!variables)
        return NULL;
    memcpy(variables, environ, count * sizeof *variables);
    add_defaults(variables, DEFAULTS);
    if (geteuid() == 0)
        add_defaults(variables, DEFAULTS_FOR_ROOT);
    return variables;
}

/* In a fork of a program with threads, so with system calls alone. In a session of its own, neither a
 * Ctrl-C meant for the daemon nor a password prompt of ssh has a terminal. */
static _Noreturn void become(char *const *arguments, char *const *variables, const int ends[PIPES],
                             pid_t daemon)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int i = 0; i < PIPE_FAILURE; i++)
        dup2(ends[i], i);
    close_range(PIPE_FAILURE, ~0U, CLOSE_RANGE_CLOEXEC);
    if (getppid() == daemon)
        execvpe(arguments[0], arguments, variables);
    _exit(write(ends[PIPE_FAILURE], &errno, sizeof errno) > 0 ? 127 : 126);
}

/* Returns 0, or an errno. */
static int spawn(pid_t *child, char *const *arguments, const int ends[PIPES])
{
    char **variables = make_environment();
    if (!variables)
        return ENOMEM;
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old); /* the daemon's handlers must not run in the child */
    pid_t daemon = getpid();
    if (!(*child = fork()))
        become(arguments, variables, ends, daemon);
    int problem = *child < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    free(variables);
    return problem;
}

/* Keeps plain text, without Open MPI's rules of dashes. */
static void note(Link *link, const char *text, size_t size)
{
    Launcher *launcher = (Launcher *)link;
    char *said = launcher->said;
    for (size_t i = 0, length = strlen(said); i < size && length + 1 < sizeof launcher->said; i++) {
        bool blank = text[i] <= ' ' || text[i] > '~';
        while (blank && length >= 3 && !strncmp(said + length - 3, "---", 3))
            while (length && said[length - 1] == '-')
                length--;
        if (!blank || (length && said[length - 1] != ' '))
            said[length++] = (char)(blank ? ' ' : text[i]);
        said[length] = 0;
    }
}

bool launcher_start(Launcher *launcher, char *const *arguments, Error *error)
{
    int ours[PIPES], theirs[PIPES], opened = 0;
    for (int ends[2]; opened < PIPES && !pipe2(ends, O_CLOEXEC); opened++) {
        ours[opened] = ends[opened == STDIN_FILENO];
        theirs[opened] = ends[opened != STDIN_FILENO];
    }
    pid_t child = 0;
    int problem = opened < PIPES ? errno : spawn(&child, arguments, theirs);
    for (int i = 0; i < opened; i++)
        close(theirs[i]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(ours[PIPE_FAILURE], &problem, sizeof problem)) > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    for (int i = 0; i < opened; i++)
        if (problem || i == PIPE_FAILURE)
            close(ours[i]);
        else
            fcntl(ours[i], F_SETFL, O_NONBLOCK);
    if (problem || opened < PIPES)
        return fail(
            error, ERROR_FAILED, "cannot run the launcher '%s': %s%s", arguments[0], strerror(problem),
            problem == ENOENT ? "; install it (mpirun is in openmpi-bin), or set littled's --launcher" : "");
    *launcher = (Launcher){.link = {ours[STDOUT_FILENO], ours[STDIN_FILENO], .stray = note},
                           .errors = ours[STDERR_FILENO],
                           .pid = child};
    return true;
}

void launcher_listen(Launcher *launcher)
{
    char text[1 << 16];
    ssize_t size = read(launcher->errors, text, sizeof text);
    if (size > 0)
        note(&launcher->link, text, (size_t)size);
}

/* It is left a zombie, so that its number stays its own. */
bool launcher_has_ended(const Launcher *launcher)
{
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)launcher->pid, &end, WEXITED | WNOHANG | WNOWAIT) || end.si_pid;
}

static bool await_end(Launcher *launcher, double seconds)
{
    for (double until = clock_seconds() + seconds;;) {
        char unwanted[1 << 16];
        bool ended = launcher_has_ended(launcher);
        launcher_listen(launcher);
        if (ended || clock_seconds() >= until)
            return ended;
        if (read(launcher->link.from, unwanted, sizeof unwanted) <= 0)
            poll(NULL, 0, 2);
    }
}

int launcher_end(Launcher *launcher, double seconds)
{
    if (!await_end(launcher, seconds)) {
        kill(launcher->pid, SIGTERM);
        await_end(launcher, SECONDS_AFTER_SIGTERM);
    }
    kill(-launcher->pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(launcher->pid, &status, 0));
    close(launcher->link.to);
    close(launcher->link.from);
    close(launcher->errors);
    link_free(&launcher->link);
    return status;
}

#include "client/lib/launch.h"

#include "proto/wire/address.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define DAEMON "littled"

enum { RETRY_MILLISECONDS = 2, MAX_RETRIES = 60 * 1000 / RETRY_MILLISECONDS, LIFELINE = STDERR_FILENO + 1 };

typedef struct {
    char folder[PATH_MAX], socket[PATH_MAX], log[PATH_MAX], lock[PATH_MAX];
} Home;

/* The daemon beside the running program, so that a checkout never starts an installed one; else PATH's. */
static void find_daemon(char path[PATH_MAX])
{
    char *slash = realpath("/proc/self/exe", path) ? strrchr(path, '/') : NULL;
    if (slash)
        snprintf(slash, (size_t)(path + PATH_MAX - slash), "/" DAEMON);
    if (!slash || access(path, X_OK) != 0)
        snprintf(path, PATH_MAX, DAEMON);
}

/* In a fork of a program that may have threads, so with system calls alone. The daemon keeps none of the
 * caller's descriptors, since a shell waits for whoever holds its pipes. */
static _Noreturn void become_daemon(char *const *arguments, const Home *home, int lifeline)
{
    static const char NOT_FOUND[] = "there is no " DAEMON " beside this program or on PATH\n";
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (setsid() < 0 || fork() != 0 || dup2(fcntl(lifeline, F_DUPFD, LIFELINE + 1), LIFELINE) < 0)
        _exit(0);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(open(home->log, O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR), STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    close_range(LIFELINE + 1, ~0U, 0);
    if (chdir("/") == 0)
        execvp(arguments[0], arguments);
    _exit(write(STDERR_FILENO, NOT_FOUND, sizeof NOT_FOUND - 1) > 0 ? 127 : 126);
}

/* Returns a pipe that ends when the daemon does, or -1. */
static int spawn(const Home *home, Error *error)
{
    char program[PATH_MAX], folder[PATH_MAX];
    int lifeline[2];
    find_daemon(program);
    if (!realpath(home->folder, folder) || pipe2(lifeline, O_CLOEXEC) != 0) {
        error_set(error, ERROR_FAILED, "cannot start the daemon in %s: %s", home->folder, strerror(errno));
        return -1;
    }
    pid_t child = fork();
    if (child == 0)
        become_daemon((char *[]){program, "--home", folder, NULL}, home, lifeline[1]);
    if (child < 0) {
        error_set(error, ERROR_FAILED, "cannot start the daemon: %s", strerror(errno));
        close(lifeline[0]);
    } else
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    close(lifeline[1]);
    return child < 0 ? -1 : lifeline[0];
}

static bool report_death(const Home *home, Error *error)
{
    char last[sizeof error->message] = "";
    FILE *log = fopen(home->log, "re");
    if (log) {
        fseek(log, -(long)sizeof last, SEEK_END); /* a shorter log is read from its start */
        while (fgets(last, sizeof last, log))
            ;
        fclose(log);
    }
    return fail(error, ERROR_FAILED, "the daemon did not start: %.*s (its log is %s)",
                (int)strcspn(last, "\n"), last, home->log);
}

/* Some daemon holds the home: one that is starting, or one that is on its way out. */
static bool home_is_taken(const Home *home)
{
    int lock = open(home->lock, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return false;
    bool taken = flock(lock, LOCK_SH | LOCK_NB) != 0;
    close(lock);
    return taken;
}

static bool start_and_connect(Transport *transport, const Home *home, Error *error)
{
    struct pollfd lifeline = {.fd = -1, .events = POLLIN};
    bool connected = false;
    for (int retries = 0; !(connected = transport_open_unix(transport, home->socket, error)); retries++) {
        if (error->kind != ERROR_NOT_FOUND || (lifeline.revents && !report_death(home, error)))
            break;
        if (retries == MAX_RETRIES) {
            error_set(error, ERROR_FAILED, "the daemon does not answer after a minute; its log is %s",
                      home->log);
            break;
        }
        if (lifeline.fd < 0 && !home_is_taken(home) && (lifeline.fd = spawn(home, error)) < 0)
            break;
        poll(&lifeline, 1, RETRY_MILLISECONDS);
    }
    if (lifeline.fd >= 0)
        close(lifeline.fd);
    return connected;
}

bool launch_connect(Transport *transport, bool may_start, Error *error)
{
    Home home;
    if (!home_find(home.folder, error) || !home_file(home.socket, home.folder, HOME_SOCKET, error))
        return false;
    if (transport_open_unix(transport, home.socket, error))
        return true;
    if (error->kind != ERROR_NOT_FOUND || !may_start || !home_make(home.folder, error) ||
        !home_file(home.log, home.folder, HOME_LOG, error) ||
        !home_file(home.lock, home.folder, HOME_LOCK, error))
        return false;

    /* Clients take turns, so that of many that come at once only the first starts a daemon. */
    int turn = open(home.folder, O_RDONLY | O_CLOEXEC);
    if (turn < 0)
        return fail(error, ERROR_FAILED, "cannot open %s: %s", home.folder, strerror(errno));
    TEMP_FAILURE_RETRY(flock(turn, LOCK_EX));
    bool connected = start_and_connect(transport, &home, error);
    close(turn);
    return connected;
}

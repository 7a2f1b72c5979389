#include "tests/support/ranks.h"

#include "tests/support/calls.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

void sandbox_open_for_ranks(void)
{
    char folder[PATH_MAX];
    sandbox_open_empty();
    /* mpirun keeps its files here, and ranks that are killed leave theirs. */
    cr_assert_not_null(getcwd(folder, sizeof folder));
    setenv("TMPDIR", folder, true);
    setenv("OMPI_MCA_btl_vader_backing_directory", folder, true);
    setenv("OMPI_MCA_pml", "ob1", true); /* looking for other fabrics takes a while */
    if (shell("little-mpi --version").status)
        cr_skip_test("little-mpi was not built");
}

static void write_script(const char *path, const char *script)
{
    FILE *file = fopen(path, "we");
    cr_assert(file && fprintf(file, "#!/bin/sh\n%s\n", script) > 0 && !fclose(file) && !chmod(path, 0700));
}

void start_with_launcher(const char *script, const char *flags)
{
    char all[512];
    if (!access(SANDBOX_SOCKET, F_OK))
        cr_assert_eq(sandbox_stop_daemon(SIGTERM), 0);
    snprintf(all, sizeof all, "while [ -e hold ]; do sleep 0.02; done; %s", script);
    write_script("launcher", all);
    snprintf(all, sizeof all, "--launcher ./launcher %s", flags);
    sandbox_start_daemon(all);
}

/* Whether an entry of the file, whose entries end with NUL, ends with the text. */
static bool has_entry(const char *process, const char *name, const char *text)
{
    char path[64], *entry = NULL;
    snprintf(path, sizeof path, "%s/%s", process, name);
    FILE *file = fopen(path, "re");
    bool found = false;
    for (size_t room = 0; file && !found && getdelim(&entry, &room, 0, file) > 0;)
        found = strlen(entry) >= strlen(text) && !strcmp(entry + strlen(entry) - strlen(text), text);
    free(entry);
    if (file)
        fclose(file);
    return found;
}

/* Other tests have workers too; these are told apart by the home that they inherit. */
pid_t find_worker(int rank)
{
    char number[64];
    snprintf(number, sizeof number, "OMPI_COMM_WORLD_RANK=%d", rank);
    glob_t processes;
    pid_t found = 0;
    cr_assert_eq(glob("/proc/[0-9]*", 0, NULL, &processes), 0);
    for (char **process = processes.gl_pathv; *process && !found; process++)
        if (has_entry(*process, "comm", "little-mpi\n") &&
            has_entry(*process, "environ", getenv("LITTLE_HOME") ?: "?") &&
            (rank < 0 || has_entry(*process, "environ", number)))
            found = (pid_t)strtol(*process + strlen("/proc/"), NULL, 10);
    globfree(&processes);
    return found;
}

void await_no_workers(void)
{
    for (int tries = 0; find_worker(-1); tries++) {
        cr_assert_lt(tries, 200, "worker %d is left running", find_worker(-1));
        usleep(50000);
    }
}

/* The launcher is held back, or the phase could come and go between two looks. */
void kill_and_await_relaunch(int job, pid_t victim)
{
    write_file("hold", "");
    cr_assert(victim && !kill(victim, SIGKILL));
    await_phase(job, "starting ranks");
    cr_assert_eq(unlink("hold"), 0);
}

static void make_host(int host)
{
    int ready[2];
    cr_assert_eq(pipe2(ready, O_CLOEXEC), 0);
    pid_t holder = fork();
    if (!holder) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (!unshare(CLONE_NEWNET | CLONE_NEWUTS))
            execlp("sleep", "sleep", "600", NULL);
        _exit(127);
    }
    close(ready[1]);
    cr_assert(holder > 0 && read(ready[0], &(char){0}, 1) == 0);
    close(ready[0]);
    Outcome made =
        shell("set -e; host=%d holder=%d; echo $holder >10.0.0.$host; echo 10.0.0.$host slots=1 >>hosts;"
              "ip link add to$host type veth peer name eth0 netns $holder;"
              "ip link set to$host master switch up;"
              "nsenter -t $holder -n -u sh -ec \"hostname host$host; ip link set lo up;"
              " ip address add 10.0.0.$host/24 dev eth0; ip link set eth0 up\"",
              host, holder);
    cr_assert_eq(made.status, 0, "%s", made.err);
}

bool make_hosts(void)
{
    if (unshare(CLONE_NEWNET))
        return false;
    setenv("PATH", shell("printf %%s \"$PATH:/usr/sbin\"").out, true);
    Outcome made = shell("set -e; ip link set lo up; ip link add switch type bridge;"
                         "ip address add 10.0.0.1/24 dev switch; ip link set switch up");
    cr_assert_eq(made.status, 0, "%s", made.err);
    make_host(2);
    make_host(3);
    write_script("remote-shell", "holder=$(cat \"$LITTLE_HOME/../$1\"); shift\n"
                                 "exec nsenter -t \"$holder\" -n -u unshare -m "
                                 "sh -c \"mount -t tmpfs none $LITTLE_HOME && { $*; }\"");
    return true;
}

double bytes_sent_to(int host)
{
    return json_number_at(shell("ip -json -stats link show to%d", host).json, "0.stats64.tx.bytes");
}

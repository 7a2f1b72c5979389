/* The MPI workers of the sandbox's daemon, and hosts for them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* As sandbox_open_empty, and skips the test where little-mpi was not built. */
void sandbox_open_for_ranks(void);
/* Starts the daemon, or restarts it, with a script of sh as its launcher. */
void start_with_launcher(const char *script, const char *flags);

/* The worker of that rank, or of any if it is negative; 0 when there is none. */
pid_t find_worker(int rank);
/* Requires that every worker is gone within a few seconds. */
void await_no_workers(void);
/* Kills the process, and returns as the job's next launch begins. For a daemon of start_with_launcher. */
void kill_and_await_relaunch(int job, pid_t victim);

/* Moves the test to a network of its own, and makes two more, the hosts 10.0.0.2 and 10.0.0.3, in which the
 * daemon's home looks empty. Writes ./hosts, and ./remote-shell to stand in for ssh. All ends with the
 * test. False without the privilege. */
bool make_hosts(void);
/* What has been sent to the host, in bytes. */
double bytes_sent_to(int host);

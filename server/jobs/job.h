/* What the files of server/jobs share. A job is in memory while it is queued or running. */
#pragma once

#include "server/jobs/cores.h"
#include "server/jobs/jobs.h"

typedef enum { PLACE_QUEUE, PLACE_TRIAL, PLACE_SEAT, PLACE_LEAVING } Place;
/* A later reason overrides an earlier one. */
typedef enum { STOP_NONE, STOP_TRIAL_OVER, STOP_SHUTDOWN, STOP_CANCEL } Stop;

struct Job {
    Jobs *jobs;
    double deadline;
    _Atomic double trial_ends; /* 0 unless it is on trial */

    /* Under the lock of `jobs`. Outside the queue, a job has a thread. */
    JobRecord record;
    const char *phase;
    double started; /* when the clock that adds to record.seconds began, or 0 */
    Place place;
    Stop stop;
    bool tried, suspect;
    bool hosted; /* its caller lends it a thread, if it can start at once */
    Share share; /* open on trial and in a seat */
    size_t width, memory_held;
    LIST_HEAD(, Follower) followers;
    TAILQ_ENTRY(Job) link;

    /* Its own thread's; or, in the queue, under the lock. */
    Inputs *inputs; /* NULL when the store has them */
    JobWrite change;
    bool posted, stored;
};

enum { STRIPES = 64 };

struct Jobs {
    Store *store;
    Threads *threads;
    JobsSettings settings;
    Cores cores;
    _Atomic int64_t last_id;
    /* Held, by hash and in this order, while a request id is looked up and used, and while a job is resumed.
     */
    pthread_mutex_t request_stripes[STRIPES], resume_stripes[STRIPES];

    pthread_mutex_t lock;
    pthread_cond_t changed; /* a job has lost its thread, or the daemon is stopping */
    TAILQ_HEAD(, Job) active;
    size_t count, memory_used;
    uint64_t steps, ended[JOB_STATES];
    bool stopping;
};

/* queue.c */

/* Takes the inputs, which may be NULL, even on failure. */
Job *job_new(Jobs *jobs, const JobRecord *record, Inputs *inputs, Error *error);
void job_free(Job *job);
Jobs *queue_open(Store *store, Threads *threads, JobsSettings settings, Error *error);
/* A hosted job may have run and gone by the time that this returns. */
void queue_add(Job *job, Follower *caller);
/* Follows a job that is going on. False when it has ended; one that is being cancelled is waited for. */
bool queue_join(Jobs *jobs, int64_t id, Follower *follower);
/* With the lock held. */
Job *queue_find(Jobs *jobs, int64_t id);
void queue_count_steps(Job *job, uint64_t steps);
/* The rest are for a job's own threads. */
void queue_end_trial(Job *job);
/* Gives up the job's place and cores, and says why it was stopped. */
Stop queue_leave(Job *job);
/* Shows an end that the store could not take, and waits a moment. False when the daemon is stopping. */
bool queue_linger(Job *job, const JobRecord *record);
/* Puts the job back in the queue if that is its state; else announces its end and frees it. */
void queue_release(Job *job, const JobRecord *record, JobOutput *output);

/* schedule.c, with the lock held */

/* Starts every job that can start. */
void schedule(Jobs *jobs);
/* Ends a job's trial by giving it a seat. */
void schedule_seat(Job *job);

/* saving.c: a job has one write in flight at most. */

/* Starts `job->change` from the job as it stands, for the caller to add to and post. */
JobWrite *job_change(Job *job);
void job_post(Job *job, double delay);
/* Waits for the write in flight, if there is one. */
bool job_settle(Job *job, Error *error);
/* The same, but a write that has not begun is dropped. */
void job_withdraw(Job *job);
/* With the lock held. */
JobRecord job_snapshot(const Job *job);

/* A job that a caller waits for is written once, at its end, unless it lasts longer than this. */
#define LAZY_SECONDS 0.05

/* runner.c */

/* A job's thread. */
void job_run(void *job);

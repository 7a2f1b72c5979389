/* Which job runs when. Nothing here computes or touches the disk. */
#include "server/jobs/crew.h"
#include "server/jobs/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const double TRIAL_SECONDS = 1, LINGER_SECONDS = 1;

enum {
    LEAST_PLACES = 4,
    SUSPECT_CRASHES =
        2, /* such jobs run one at a time, so that the innocent are not failed with the guilty */
};

Job *job_new(Jobs *jobs, const JobRecord *record, Inputs *inputs, Error *error)
{
    Job *job = malloc(sizeof *job);
    if (!job) {
        inputs_free(inputs);
        (void)fail_memory(error);
        return NULL;
    }
    *job = (Job){.jobs = jobs, .deadline = INFINITY, .record = *record, .inputs = inputs, .stored = !inputs};
    job->tried = inputs && cluster_is_wanted(inputs->request); /* ranks are too dear to start on trial */
    return job;
}

void job_free(Job *job)
{
    job_withdraw(job);
    inputs_free(job->inputs);
    free(job);
}

Jobs *queue_open(Store *store, Threads *threads, JobsSettings settings, Error *error)
{
    Jobs *jobs = malloc(sizeof *jobs);
    if (!jobs) {
        (void)fail_memory(error);
        return NULL;
    }
    *jobs = (Jobs){.store = store,
                   .threads = threads,
                   .settings = settings,
                   .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .active = TAILQ_HEAD_INITIALIZER(jobs->active)};
    cores_init(&jobs->cores, settings.threads);
    for (size_t i = 0; i < STRIPES; i++) {
        pthread_mutex_init(&jobs->request_stripes[i], NULL);
        pthread_mutex_init(&jobs->resume_stripes[i], NULL);
    }
    return jobs;
}

static size_t memory_at(const Job *job, size_t width)
{
    return job->record.memory + (width > 1 ? width * job->record.slice_memory + CREW_SPARE_BYTES : 0);
}

/* As many threads as could ever fit. */
static size_t width_for(const Job *job)
{
    size_t width = (size_t)job->jobs->settings.threads;
    while (width > 1 && memory_at(job, width) > job->jobs->settings.memory)
        width--;
    return width;
}

static bool fits(const Job *job)
{
    return !job->jobs->memory_used ||
           job->jobs->memory_used + memory_at(job, width_for(job)) <= job->jobs->settings.memory;
}

static bool launch(Job *job, Place place)
{
    Jobs *jobs = job->jobs;
    Error ignored; /* the next tick tries again */
    if (!threads_run(jobs->threads, job_run, job, &ignored))
        return false;
    job->place = place;
    if (place == PLACE_LEAVING)
        return true;
    job->record.state = JOB_RUNNING;
    job->tried = true;
    job->suspect = job->record.crashes >= SUSPECT_CRASHES;
    job->trial_ends = place == PLACE_TRIAL ? clock_seconds() + TRIAL_SECONDS : 0;
    job->width = width_for(job);
    jobs->memory_used += job->memory_held = memory_at(job, job->width);
    if (job->inputs)
        claim_release(&job->inputs->claim);
    share_open(&job->share, &jobs->cores, job->record.priority);
    return true;
}

static void promote(Job *job)
{
    job->place = PLACE_SEAT;
    job->trial_ends = 0;
}

/* Callers who wait are tried in order. Of the rest the newest goes first, since someone may be looking at
 * it, while the oldest are sure to get seats. */
static bool is_tried_before(const JobRecord *newer, const JobRecord *older)
{
    return newer->priority != older->priority ? newer->priority > older->priority : !older->attached;
}

typedef struct {
    int seated[2], on_trial; /* by `trains` */
    bool suspect_runs;
    Job *for_seat[2], *for_trial;
} Survey;

static void consider(Survey *survey, Job *job)
{
    bool waits = job->place == PLACE_QUEUE;
    if (job->stop || !(waits || job->place == PLACE_TRIAL) ||
        (waits && survey->suspect_runs && job->record.crashes >= SUSPECT_CRASHES))
        return;
    Job **for_seat = &survey->for_seat[job->record.trains];
    if (!*for_seat || job->record.priority > (*for_seat)->record.priority)
        *for_seat = job;
    if (!job->tried && (!survey->for_trial || is_tried_before(&job->record, &survey->for_trial->record)) &&
        fits(job))
        survey->for_trial = job;
}

static bool move_one(Jobs *jobs)
{
    Survey survey = {0};
    for (Job *job = TAILQ_FIRST(&jobs->active); job; job = TAILQ_NEXT(job, link)) {
        if (job->place == PLACE_QUEUE && job->stop == STOP_CANCEL)
            launch(job, PLACE_LEAVING);
        survey.seated[job->record.trains] += job->place == PLACE_SEAT;
        survey.on_trial += job->place == PLACE_TRIAL;
        survey.suspect_runs |= job->place != PLACE_QUEUE && job->suspect;
    }
    if (jobs->stopping)
        return false;
    for (Job *job = TAILQ_FIRST(&jobs->active); job; job = TAILQ_NEXT(job, link))
        consider(&survey, job);
    int places = MAX(LEAST_PLACES, jobs->settings.threads);
    for (size_t trains = 0; trains < 2; trains++) {
        Job *job = survey.seated[trains] < places ? survey.for_seat[trains] : NULL;
        if (job && job->place == PLACE_TRIAL) {
            promote(job);
            return true;
        }
        if (job && fits(job)) /* no smaller job takes its seat, or it might wait for ever */
            return launch(job, PLACE_SEAT);
    }
    return survey.for_trial && survey.on_trial < places && launch(survey.for_trial, PLACE_TRIAL);
}

static void dispatch(Jobs *jobs)
{
    while (move_one(jobs))
        continue;
}

void jobs_tick(Jobs *jobs)
{
    pthread_mutex_lock(&jobs->lock);
    dispatch(jobs);
    pthread_mutex_unlock(&jobs->lock);
}

static void attach(Job *job, Follower *follower)
{
    follower->job = job;
    LIST_INSERT_HEAD(&job->followers, follower, link);
}

/* A job that waits holds no arrays, unless the store has no copy. */
static void dispatch_and_unlock(Job *job)
{
    Jobs *jobs = job->jobs;
    dispatch(jobs);
    Inputs *spare = job->place == PLACE_QUEUE && !job->record.attached ? job->inputs : NULL;
    if (spare)
        job->inputs = NULL;
    pthread_mutex_unlock(&jobs->lock);
    inputs_free(spare);
}

void queue_add(Job *job, Follower *caller)
{
    Jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->lock);
    TAILQ_INSERT_TAIL(&jobs->active, job, link);
    jobs->count++;
    if (caller)
        attach(job, caller);
    dispatch_and_unlock(job);
}

Job *queue_find(Jobs *jobs, int64_t id)
{
    Job *job = TAILQ_FIRST(&jobs->active);
    while (job && job->record.id != id)
        job = TAILQ_NEXT(job, link);
    return job;
}

static void stop(Job *job, Stop reason)
{
    job->stop = MAX(job->stop, reason);
    job->trial_ends = 0;
    if (job->place == PLACE_TRIAL || job->place == PLACE_SEAT)
        share_stop(&job->share);
}

/* A caller with a deadline is owed the best answer so far, so its job runs on, over the count of seats. */
void queue_end_trial(Job *job)
{
    pthread_mutex_lock(&job->jobs->lock);
    if (job->place == PLACE_TRIAL && job->deadline < INFINITY)
        promote(job);
    else if (job->place == PLACE_TRIAL)
        stop(job, STOP_TRIAL_OVER);
    dispatch(job->jobs);
    pthread_mutex_unlock(&job->jobs->lock);
}

Stop queue_leave(Job *job)
{
    pthread_mutex_lock(&job->jobs->lock);
    if (job->place != PLACE_LEAVING)
        share_close(&job->share);
    job->place = PLACE_LEAVING;
    job->record = job_snapshot(job);
    job->started = 0;
    job->phase = NULL;
    Stop reason = job->stop;
    dispatch(job->jobs);
    pthread_mutex_unlock(&job->jobs->lock);
    return reason;
}

void queue_count_steps(Job *job, uint64_t steps)
{
    job->jobs->steps += steps > job->record.steps ? steps - job->record.steps : 0;
    job->record.steps = steps;
}

static void take_record(Job *job, const JobRecord *record, JobOutput *output)
{
    queue_count_steps(job, record->steps);
    job->record = *record;
    job->jobs->memory_used -= job->memory_held;
    job->memory_held = 0;
    for (Follower *follower; record->state != JOB_QUEUED && (follower = LIST_FIRST(&job->followers));) {
        LIST_REMOVE(follower, link);
        follower->job = NULL;
        follower->failure = record->failure;
        if (follower->output && output && output->summary) {
            *follower->output = *output;
            *output = (JobOutput){0};
        }
        follower->ended = true;
        follower->wake(follower->context);
    }
}

bool queue_linger(Job *job, const JobRecord *record)
{
    Jobs *jobs = job->jobs;
    double until = clock_seconds() + LINGER_SECONDS;
    pthread_mutex_lock(&jobs->lock);
    take_record(job, record, NULL);
    while (!jobs->stopping && wait_until(&jobs->changed, &jobs->lock, until))
        continue;
    bool again = !jobs->stopping;
    pthread_mutex_unlock(&jobs->lock);
    return again;
}

void queue_release(Job *job, const JobRecord *record, JobOutput *output)
{
    Jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->lock);
    take_record(job, record, output);
    pthread_cond_broadcast(&jobs->changed);
    if (record->state == JOB_QUEUED) {
        job->place = PLACE_QUEUE;
        job->stop = job->stop == STOP_TRIAL_OVER ? STOP_NONE : job->stop;
        dispatch_and_unlock(job);
        return;
    }
    TAILQ_REMOVE(&jobs->active, job, link);
    jobs->count--;
    jobs->ended[record->state]++;
    dispatch(jobs);
    pthread_mutex_unlock(&jobs->lock);
    job_free(job);
}

void jobs_follow(Jobs *jobs, int64_t id, Follower *follower)
{
    pthread_mutex_lock(&jobs->lock);
    Job *job = queue_find(jobs, id);
    follower->ended = !job || job->record.state > JOB_RUNNING;
    follower->failure = job ? job->record.failure : (Error){0};
    if (job && !follower->ended)
        attach(job, follower);
    pthread_mutex_unlock(&jobs->lock);
}

static bool has_caller(const Job *job)
{
    const Follower *follower = LIST_FIRST(&job->followers);
    while (follower && !follower->output)
        follower = LIST_NEXT(follower, link);
    return follower;
}

void jobs_unfollow(Jobs *jobs, Follower *follower)
{
    pthread_mutex_lock(&jobs->lock);
    Job *job = follower->job;
    follower->job = NULL;
    if (job)
        LIST_REMOVE(follower, link);
    if (job && job->record.attached && !has_caller(job)) {
        stop(job, STOP_CANCEL);
        dispatch(jobs);
    }
    pthread_mutex_unlock(&jobs->lock);
}

void jobs_cancel(Jobs *jobs, int64_t id)
{
    pthread_mutex_lock(&jobs->lock);
    Job *job = queue_find(jobs, id);
    if (job)
        stop(job, STOP_CANCEL);
    dispatch(jobs);
    pthread_mutex_unlock(&jobs->lock);
}

void jobs_stop(Jobs *jobs)
{
    pthread_mutex_lock(&jobs->lock);
    jobs->stopping = true;
    for (Job *job = TAILQ_FIRST(&jobs->active); job; job = TAILQ_NEXT(job, link))
        stop(job, job->record.attached ? STOP_CANCEL : STOP_SHUTDOWN);
    dispatch(jobs);
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
}

void jobs_close(Jobs *jobs)
{
    if (!jobs)
        return;
    jobs_stop(jobs);
    pthread_mutex_lock(&jobs->lock);
    for (Job *job; (job = TAILQ_FIRST(&jobs->active));)
        if (job->place == PLACE_QUEUE) {
            TAILQ_REMOVE(&jobs->active, job, link);
            job_free(job);
        } else {
            pthread_cond_wait(&jobs->changed, &jobs->lock);
        }
    pthread_mutex_unlock(&jobs->lock);
    pthread_mutex_destroy(&jobs->lock);
    free(jobs);
}

JobsLoad jobs_load(Jobs *jobs)
{
    pthread_mutex_lock(&jobs->lock);
    JobsLoad load = {.memory_used = jobs->memory_used, .busy_threads = jobs->cores.count - jobs->cores.idle};
    load.steps = jobs->steps;
    memcpy(load.ended, jobs->ended, sizeof load.ended);
    for (const Job *job = TAILQ_FIRST(&jobs->active); job; job = TAILQ_NEXT(job, link)) {
        load.queued += job->record.state == JOB_QUEUED;
        load.running += job->record.state == JOB_RUNNING;
    }
    pthread_mutex_unlock(&jobs->lock);
    return load;
}

#include "server/common/threads.h"

#include "src/base/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

static const double IDLE_SECONDS = 10;

typedef struct Thread {
    Threads *threads;
    void (*task)(void *);
    void *argument;
    pthread_cond_t called;
    LIST_ENTRY(Thread) link;
} Thread;

struct Threads {
    pthread_mutex_t lock;
    pthread_cond_t all_gone;
    LIST_HEAD(, Thread) idle; /* the warmest first */
    size_t count;
    bool closing;
};

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double time)
{
    if (isinf(time))
        return !pthread_cond_wait(condition, mutex);
    struct timespec until = {(time_t)time, (long)((time - floor(time)) * 1e9)};
    return !pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until);
}

Threads *threads_open(Error *error)
{
    Threads *threads = malloc(sizeof *threads);
    if (threads)
        *threads = (Threads){.lock = PTHREAD_MUTEX_INITIALIZER, .all_gone = PTHREAD_COND_INITIALIZER};
    else
        (void)fail_memory(error);
    return threads;
}

static void *serve(void *argument)
{
    Thread *thread = argument;
    Threads *threads = thread->threads;
    for (;;) {
        thread->task(thread->argument);
        double until = clock_seconds() + IDLE_SECONDS;
        pthread_mutex_lock(&threads->lock);
        thread->task = NULL;
        LIST_INSERT_HEAD(&threads->idle, thread, link);
        while (!thread->task && !threads->closing && wait_until(&thread->called, &threads->lock, until))
            continue;
        if (!thread->task)
            break;
        pthread_mutex_unlock(&threads->lock);
    }
    LIST_REMOVE(thread, link);
    free(thread);
    if (!--threads->count)
        pthread_cond_signal(&threads->all_gone);
    pthread_mutex_unlock(&threads->lock);
    return NULL;
}

static bool add_thread(Threads *threads, void (*task)(void *), void *argument, Error *error)
{
    Thread *thread = malloc(sizeof *thread);
    if (!thread)
        return fail_memory(error);
    *thread =
        (Thread){.threads = threads, .task = task, .argument = argument, .called = PTHREAD_COND_INITIALIZER};
    pthread_t id;
    int problem = pthread_create(&id, NULL, serve, thread);
    if (problem) {
        free(thread);
        return fail(error, ERROR_LIMIT, "cannot start a thread: %s", strerror(problem));
    }
    pthread_detach(id);
    threads->count++;
    return true;
}

bool threads_run(Threads *threads, void (*task)(void *), void *argument, Error *error)
{
    pthread_mutex_lock(&threads->lock);
    Thread *thread = LIST_FIRST(&threads->idle);
    if (thread) {
        LIST_REMOVE(thread, link);
        thread->task = task;
        thread->argument = argument;
        pthread_cond_signal(&thread->called);
    }
    bool started = thread || add_thread(threads, task, argument, error);
    pthread_mutex_unlock(&threads->lock);
    return started;
}

void threads_close(Threads *threads)
{
    if (!threads)
        return;
    pthread_mutex_lock(&threads->lock);
    threads->closing = true;
    for (Thread *thread = LIST_FIRST(&threads->idle); thread; thread = LIST_NEXT(thread, link))
        pthread_cond_signal(&thread->called);
    while (threads->count)
        pthread_cond_wait(&threads->all_gone, &threads->lock);
    pthread_mutex_unlock(&threads->lock);
    free(threads);
}

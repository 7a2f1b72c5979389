#include "server/jobs/cores.h"

#include "src/base/team.h"

#include <math.h>
#include <stdatomic.h>

/* In seconds. A turn is long enough to pay for the caches that it cools. */
static const double LOOK_EVERY = 0.001, TURN = 0.008, CREDIT = 0.02, LONGEST_MEMORY = 0.05;

typedef struct Waiter {
    Share *share;
    bool answered, granted;
    pthread_cond_t called;
    TAILQ_ENTRY(Waiter) link;
} Waiter;

static _Thread_local bool holding;

void cores_init(Cores *cores, int count)
{
    *cores = (Cores){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                     .count = count,
                     .idle = count,
                     .waiters = TAILQ_HEAD_INITIALIZER(cores->waiters)};
}

/* Takes the lock, and brings every share's lead up to now. */
static void lock_and_count(Cores *cores)
{
    pthread_mutex_lock(&cores->lock);
    double now = clock_seconds(), elapsed = now - cores->counted_to, weight = 0;
    cores->counted_to = now;
    for (Share *share = LIST_FIRST(&cores->shares); share; share = LIST_NEXT(share, link))
        weight += share->weight;
    for (Share *share = LIST_FIRST(&cores->shares); share; share = LIST_NEXT(share, link)) {
        double rate = share->held / share->weight - (cores->count - cores->idle) / weight;
        share->lead = fmax(-LONGEST_MEMORY, fmin(LONGEST_MEMORY, share->lead + rate * elapsed));
    }
}

static Waiter *most_owed(Cores *cores)
{
    Waiter *best = TAILQ_FIRST(&cores->waiters);
    for (Waiter *waiter = best; waiter; waiter = TAILQ_NEXT(waiter, link))
        if (waiter->share->lead < best->share->lead)
            best = waiter;
    return best;
}

static void answer(Cores *cores, Waiter *waiter, bool granted)
{
    TAILQ_REMOVE(&cores->waiters, waiter, link);
    waiter->share->held += granted;
    waiter->granted = granted;
    waiter->answered = true;
    pthread_cond_signal(&waiter->called);
}

static void take(Share *share)
{
    Cores *cores = share->cores;
    if (share->stopped)
        return;
    if (cores->idle) {
        cores->idle--;
        share->held++;
        holding = true;
        return;
    }
    Waiter waiter = {.share = share, .called = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&cores->waiters, &waiter, link);
    for (Share *other = LIST_FIRST(&cores->shares); other; other = LIST_NEXT(other, link))
        if (other->next_look == INFINITY || other->lead > share->lead + TURN)
            other->next_look = 0;
    while (!waiter.answered)
        pthread_cond_wait(&waiter.called, &cores->lock);
    holding = waiter.granted;
}

static void give(Share *share)
{
    Waiter *next = most_owed(share->cores);
    share->held--;
    holding = false;
    if (next)
        answer(share->cores, next, true);
    else
        share->cores->idle++;
}

void share_open(Share *share, Cores *cores, int priority)
{
    *share = (Share){.cores = cores, .weight = exp2(fmax(-3, fmin(3, priority))), .lead = -CREDIT};
    lock_and_count(cores);
    LIST_INSERT_HEAD(&cores->shares, share, link);
    pthread_mutex_unlock(&cores->lock);
}

void share_close(Share *share)
{
    lock_and_count(share->cores);
    if (holding)
        give(share);
    LIST_REMOVE(share, link);
    pthread_mutex_unlock(&share->cores->lock);
}

void share_stop(Share *share)
{
    Cores *cores = share->cores;
    pthread_mutex_lock(&cores->lock);
    share->stopped = true;
    share->next_look = 0;
    for (Waiter *waiter = TAILQ_FIRST(&cores->waiters), *next; waiter; waiter = next) {
        next = TAILQ_NEXT(waiter, link);
        if (waiter->share == share)
            answer(cores, waiter, false);
    }
    pthread_mutex_unlock(&cores->lock);
}

void share_take(Share *share)
{
    lock_and_count(share->cores);
    take(share);
    pthread_mutex_unlock(&share->cores->lock);
}

void share_give(Share *share)
{
    if (!holding)
        return;
    lock_and_count(share->cores);
    give(share);
    pthread_mutex_unlock(&share->cores->lock);
}

bool share_carry_on(Share *share)
{
    double next_look = atomic_load_explicit(&share->next_look, memory_order_relaxed);
    if (next_look == INFINITY || clock_seconds() < next_look)
        return true;
    Cores *cores = share->cores;
    lock_and_count(cores);
    const Waiter *rival = most_owed(cores);
    if (!share->stopped)
        share->next_look = rival ? cores->counted_to + LOOK_EVERY : INFINITY;
    if (holding && rival && rival->share->lead + TURN < share->lead) {
        give(share);
        take(share);
    }
    bool going = !share->stopped;
    pthread_mutex_unlock(&cores->lock);
    return going;
}

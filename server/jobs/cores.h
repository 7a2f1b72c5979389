/* Fair sharing. A thread computes only while it holds one of a fixed number of cores, and each job gets
 * them in proportion to its weight. A new job starts with credit, so a short one is over before it has to
 * share. All is for any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

typedef struct Cores Cores;

/* One job's claim. Its fields are for cores.c alone. */
typedef struct Share {
    Cores *cores;
    _Atomic double next_look; /* when to see whether a core is owed to another job */
    bool stopped;
    int held;
    double weight;
    double lead; /* seconds that it has had beyond its due, over its weight */
    LIST_ENTRY(Share) link;
} Share;

struct Cores {
    pthread_mutex_t lock;
    int count;
    _Atomic int idle;
    double counted_to;
    LIST_HEAD(, Share) shares;
    TAILQ_HEAD(, Waiter) waiters;
};

void cores_init(Cores *cores, int count);

/* Each step of priority doubles the weight, up to three either way. */
void share_open(Share *share, Cores *cores, int priority);
void share_close(Share *share);
/* From now on nobody waits for a core, and share_carry_on is false. */
void share_stop(Share *share);

/* Waits for a core for the calling thread. Once the share is stopped, it returns with none. */
void share_take(Share *share);
/* Gives up the calling thread's core, if it has one. */
void share_give(Share *share);
/* Lends the calling thread's core for a while, if another job is owed it. */
bool share_carry_on(Share *share);

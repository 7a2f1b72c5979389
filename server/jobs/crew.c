#include "server/jobs/crew.h"

#include "src/base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

/* A thread with nothing to do watches this long before it sleeps: most gaps between rounds are shorter. */
static const double SPIN_SECONDS = 200e-6;
/* On a busy machine a job works alone for this long, since most are over by then. */
static const double ALONE_SECONDS = 0.005;

enum { SLOTS_A_THREAD = 8 };

struct Crew {
    Threads *threads;
    Share *share;
    size_t width, hired;
    double opened;
    char *memory; /* each thread's scratch, then the outputs; kept from round to round */
    size_t capacity;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic unsigned news; /* counts the changes that could end a wait */
    size_t present, numbered, asleep;
    bool dismissed;

    /* The round in hand. */
    const Round *round;
    Team *team;
    size_t next, merged, end; /* `end` falls to the first slice that gives up */
    size_t working, slots, scratch_stride, output_stride;
    bool merging;
    bool ready[]; /* a slot holds an output that is not yet merged */
};

Crew *crew_open(Threads *threads, Share *share, size_t width, Error *error)
{
    Crew *crew = calloc(1, sizeof *crew + SLOTS_A_THREAD * width);
    if (crew)
        *crew = (Crew){.threads = threads,
                       .share = share,
                       .width = width,
                       .opened = clock_seconds(),
                       .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                       .changed = PTHREAD_COND_INITIALIZER};
    else
        (void)fail_memory(error);
    return crew;
}

static void announce(Crew *crew)
{
    crew->news++;
    if (crew->asleep)
        pthread_cond_broadcast(&crew->changed);
}

/* Only a thread that goes to sleep gives up its core. */
static void await_news(Crew *crew)
{
    unsigned seen = crew->news;
    pthread_mutex_unlock(&crew->lock);
    double until = clock_seconds() + SPIN_SECONDS;
    while (atomic_load_explicit(&crew->news, memory_order_relaxed) == seen && clock_seconds() < until)
        continue;
    pthread_mutex_lock(&crew->lock);
    if (crew->news != seen)
        return;
    share_give(crew->share);
    crew->asleep++;
    while (crew->news == seen)
        pthread_cond_wait(&crew->changed, &crew->lock);
    crew->asleep--;
    pthread_mutex_unlock(&crew->lock);
    share_take(crew->share);
    pthread_mutex_lock(&crew->lock);
}

static void *output_of(const Crew *crew, size_t index)
{
    return crew->memory + crew->width * crew->scratch_stride + index % crew->slots * crew->output_stride;
}

static void merge_ready(Crew *crew)
{
    crew->merging = true;
    while (crew->merged < crew->end && crew->ready[crew->merged % crew->slots]) {
        size_t index = crew->merged;
        pthread_mutex_unlock(&crew->lock);
        crew->round->merge(crew->round->context, index, output_of(crew, index));
        pthread_mutex_lock(&crew->lock);
        bool slots_were_full = crew->next == crew->merged + crew->slots;
        crew->ready[crew->merged++ % crew->slots] = false;
        if (slots_were_full && crew->next < crew->end)
            announce(crew);
    }
    crew->merging = false;
}

/* Runs the next slice, or waits for one. Entered and left with the lock held. */
static void work_or_wait(Crew *crew, size_t member)
{
    if (crew->next >= crew->end || crew->next == crew->merged + crew->slots) {
        await_news(crew);
        return;
    }
    Slice slice = {.index = crew->next,
                   .scratch = crew->memory + member * crew->scratch_stride,
                   .output = output_of(crew, crew->next),
                   .team = crew->team};
    crew->next++;
    crew->working++;
    pthread_mutex_unlock(&crew->lock);
    bool finished = crew->round->work(crew->round->context, &slice);
    pthread_mutex_lock(&crew->lock);
    crew->ready[slice.index % crew->slots] = finished;
    if (!finished)
        crew->end = MIN(crew->end, slice.index);
    if (!crew->merging)
        merge_ready(crew);
    if (!--crew->working && crew->merged == crew->end)
        announce(crew);

    /* Between slices is the best time to lend the core, since nobody waits for this thread. */
    pthread_mutex_unlock(&crew->lock);
    bool going = slice.team->calls->carry_on(slice.team);
    pthread_mutex_lock(&crew->lock);
    if (!going && crew->next < crew->end) {
        crew->end = crew->next;
        announce(crew);
    }
}

static void help(void *argument)
{
    Crew *crew = argument;
    share_take(crew->share);
    pthread_mutex_lock(&crew->lock);
    size_t member = ++crew->numbered;
    while (!crew->dismissed)
        work_or_wait(crew, member);
    share_give(crew->share);
    crew->present--;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

/* A helper that cannot be had only makes the job slower. */
static void hire(Crew *crew, size_t slices)
{
    Error ignored;
    if (crew->hired + 1 < crew->width &&
        (crew->share->cores->idle || clock_seconds() > crew->opened + ALONE_SECONDS))
        for (; crew->hired + 1 < MIN(crew->width, slices) && threads_run(crew->threads, help, crew, &ignored);
             crew->hired++)
            crew->present++;
}

static size_t stride(size_t bytes)
{
    return roundup(MAX(bytes, 1), ARENA_ALIGNMENT);
}

static bool lay_out(Crew *crew, const Round *round, Error *error)
{
    crew->scratch_stride = stride(round->scratch_bytes);
    crew->output_stride = stride(round->output_bytes);
    size_t slots =
        MIN(crew->width + 1 + CREW_SPARE_BYTES / crew->output_stride, SLOTS_A_THREAD * crew->width);
    crew->slots = crew->width == 1 ? 1 : MAX(1, MIN(slots, round->end - round->first));
    for (size_t slot = 0; slot < crew->slots; slot++)
        crew->ready[slot] = false;
    size_t bytes = crew->width * crew->scratch_stride + crew->slots * crew->output_stride;
    if (bytes <= crew->capacity)
        return true;
    free(crew->memory);
    crew->memory = arena_memory(bytes);
    crew->capacity = crew->memory ? bytes : 0;
    return crew->memory || fail_memory(error);
}

bool crew_run(Crew *crew, Team *team, const Round *round, size_t *merged, Error *error)
{
    pthread_mutex_lock(&crew->lock);
    bool sound = lay_out(crew, round, error);
    crew->round = round;
    crew->team = team;
    crew->next = crew->merged = round->first;
    crew->end = sound ? round->end : round->first;
    if (crew->end - crew->next > 1)
        announce(crew);
    while (crew->working || crew->merged < crew->end) {
        hire(crew, crew->end - MIN(crew->next, crew->end));
        work_or_wait(crew, 0);
    }
    *merged = crew->merged - round->first;
    pthread_mutex_unlock(&crew->lock);
    return sound && (team->calls->carry_on(team) || fail(error, ERROR_STOPPED, "the job was stopped"));
}

void crew_close(Crew *crew)
{
    if (!crew)
        return;
    share_stop(crew->share);
    share_give(crew->share);
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    announce(crew);
    while (crew->present)
        pthread_cond_wait(&crew->changed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    pthread_mutex_destroy(&crew->lock);
    free(crew->memory);
    free(crew);
}

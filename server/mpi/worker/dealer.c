#include "server/mpi/worker/dealer.h"

#include "src/base/arena.h"

#include <stdlib.h>
#include <sys/param.h>

/* The thread that merges has a slice of its own in hand, which must come in its turn too. */
static const double STEP_SECONDS = 5e-4;

void tray_lay_out(Tray *tray, size_t output_bytes, size_t slots)
{
    if (!tray->memory) {
        MPI_Type_contiguous(ARENA_ALIGNMENT, MPI_BYTE, &tray->unit);
        MPI_Type_commit(&tray->unit);
    }
    tray->units = (int)howmany(MAX(output_bytes, 1), ARENA_ALIGNMENT);
    tray->stride = (size_t)tray->units * ARENA_ALIGNMENT;
    tray->slots = slots;
    if (slots * tray->stride <= tray->capacity)
        return;
    free(tray->memory);
    tray->memory = world_allocate(tray->capacity = slots * tray->stride);
}

void *tray_slot(const Tray *tray, size_t number)
{
    return tray->memory + number % tray->slots * tray->stride;
}

void dealer_open(Dealer *dealer, const World *world)
{
    *dealer = (Dealer){.world = world, .ring = MOST_HELD_A_THREAD * world->seats + INBOX_SLOTS};
    dealer->holders = world_allocate(dealer->ring * sizeof *dealer->holders);
}

static size_t undealt(const Dealer *dealer)
{
    return dealer->merged < dealer->received ? 0 : dealer->round->end - dealer->round->first - dealer->dealt;
}

static Deal deal(Dealer *dealer, int rank, size_t wanted)
{
    Deal deal = {dealer->dealt, MIN(wanted, undealt(dealer))};
    while (dealer->dealt < deal.first + deal.count)
        dealer->holders[dealer->dealt++ % dealer->ring] = rank;
    return deal;
}

void dealer_begin(Dealer *dealer, const Round *round)
{
    const World *world = dealer->world;
    dealer->round = round;
    dealer->dealt = dealer->awaited = dealer->received = dealer->merged = 0;
    tray_lay_out(&dealer->inbox, round->output_bytes, MIN(INBOX_SLOTS, round->end - round->first));
    for (int rank = 0; rank < world->ranks; rank++)
        deal(dealer, rank, (size_t)world->threads[rank]);
    dealer->asking = undealt(dealer) ? world->ranks : 0;
}

static bool answer_ask(Dealer *dealer)
{
    int found = 0;
    MPI_Status ask;
    if (dealer->asking)
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_ASK, MPI_COMM_WORLD, &found, &ask);
    if (!found)
        return false;
    size_t wanted = 0;
    MPI_Recv(&wanted, sizeof wanted, MPI_BYTE, ask.MPI_SOURCE, TAG_ASK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    Deal answer = deal(dealer, ask.MPI_SOURCE, wanted);
    MPI_Send(&answer, sizeof answer, MPI_BYTE, ask.MPI_SOURCE, TAG_DEAL, MPI_COMM_WORLD);
    dealer->asking -= answer.count < wanted;
    return true;
}

static void await_outputs(Dealer *dealer)
{
    const Tray *inbox = &dealer->inbox;
    for (; dealer->awaited < MIN(dealer->dealt, dealer->received + inbox->slots); dealer->awaited++)
        MPI_Irecv(tray_slot(inbox, dealer->awaited), inbox->units, inbox->unit,
                  dealer->holders[dealer->awaited % dealer->ring], TAG_OUTPUT, MPI_COMM_WORLD,
                  &dealer->receipts[dealer->awaited % INBOX_SLOTS]);
}

static bool merge_next(Dealer *dealer)
{
    const Round *round = dealer->round;
    int arrived = 0, units = 0;
    MPI_Status status;
    await_outputs(dealer);
    if (dealer->received < dealer->awaited)
        MPI_Test(&dealer->receipts[dealer->received % INBOX_SLOTS], &arrived, &status);
    if (!arrived)
        return false;
    MPI_Get_count(&status, dealer->inbox.unit, &units);
    if (units && dealer->merged == dealer->received) {
        round->merge(round->context, round->first + dealer->merged,
                     tray_slot(&dealer->inbox, dealer->merged));
        dealer->merged++;
    }
    dealer->received++;
    await_outputs(dealer);
    return true;
}

bool dealer_step(Dealer *dealer)
{
    bool worked = false;
    for (double until = clock_seconds() + STEP_SECONDS;; worked = true) {
        while (answer_ask(dealer))
            worked = true;
        if (clock_seconds() > until || !merge_next(dealer))
            return worked;
    }
}

bool dealer_is_done(const Dealer *dealer)
{
    return !dealer->asking && dealer->received == dealer->dealt;
}

/* The first rank's part in a round: it deals the slices to the ranks as they ask, and merges their outputs
 * in order. An output stays with its rank until its turn is near, so few are ever here. Nothing blocks.
 *
 * Slices are counted from the round's first. Each seat starts with the slice of its own number, unasked.
 * If there are more, every rank asks until it gets fewer than it asked for. Each slice that was dealt is
 * answered by one message, which is empty if the slice gave up. */
#pragma once

#include "server/mpi/worker/world.h"

enum { TAG_ASK = 1, TAG_DEAL, TAG_OUTPUT };
/* A rank never holds more slices for each of its threads, done or not, than this. */
enum { MOST_HELD_A_THREAD = 9, INBOX_SLOTS = 3 };

/* The answer to an ask, which is a size_t. */
typedef struct {
    size_t first, count;
} Deal;

/* Room for outputs, kept from round to round. Zeroed to start. */
typedef struct {
    char *memory;
    size_t capacity, stride, slots;
    MPI_Datatype unit; /* outputs are sent in these, so that a large one can be counted in an int */
    int units;
} Tray;

void tray_lay_out(Tray *tray, size_t output_bytes, size_t slots);
void *tray_slot(const Tray *tray, size_t number);

typedef struct {
    const World *world;
    int *holders; /* a ring: the rank of each slice that is dealt and not yet received */
    size_t ring;
    Tray inbox;
    MPI_Request receipts[INBOX_SLOTS];

    const Round *round;
    size_t dealt, awaited, received, merged; /* `merged` falls behind once a slice has given up */
    int asking;                              /* ranks */
} Dealer;

void dealer_open(Dealer *dealer, const World *world);
void dealer_begin(Dealer *dealer, const Round *round);
/* Does a moment's work, and says whether there was any. */
bool dealer_step(Dealer *dealer);
bool dealer_is_done(const Dealer *dealer);

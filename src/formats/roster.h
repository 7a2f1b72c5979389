/* From the cells that name units to the units' names and numbers. */
#pragma once

#include "src/formats/buffer.h"
#include "src/model/names.h"

#include <jansson.h>

/* Whether a cell could be a unit's number: 17, or 17.0 and 1.7e+01 as NumPy and R may write it. */
bool is_whole_number(const char *cell, uint64_t *number);

/* As x17 is. */
static inline bool name_is_numbered(const char *name, uint64_t *number)
{
    return *name == 'x' && is_whole_number(name + 1, number);
}

/* Whether a name is written after an apostrophe, so that it is not read as a formula, number or comment. */
bool name_needs_guard(const char *name);

/* Appends the name that a cell stands for, with its NUL: x17 for 17, and otherwise the text, composed and
 * without its guard. */
bool name_append(Buffer *names, const char *cell, Error *error);
/* Adds the array `names`, from cells that lie end to end. */
bool names_add(Bundle *bundle, const char *cells, size_t count, Error *error);

typedef struct {
    uint32_t hash, place; /* the place is the unit's number plus 1, or 0 for none */
    uint64_t start[2]; /* of the cell, which for most is all, so that a look-up misses the cache only once */
} RosterSlot;

/* Numbers the distinct cells in the order in which they come. Zeroed is empty. */
typedef struct {
    size_t count;
    size_t numbered; /* how many of them are whole numbers */
    Buffer cells;    /* each closed by a NUL */
    Buffer offsets;  /* a uint32_t for each, into the cells */
    RosterSlot *slots;
    size_t slot_count, slots_used;
    Buffer by_number; /* the places of small whole numbers, which need no hashing */
} Roster;

/* A cell, ready to be looked up. */
typedef struct {
    bool numbered;
    uint32_t small_number; /* plus 1; or 0, and then there is the rest */
    RosterSlot slot;
    char text[NAME_MAX_BYTES + 2];
} RosterKey;

/* Starts to fetch the cell's entry, so a key is best made some time before it is added. */
bool roster_make_key(const Roster *roster, const char *cell, RosterKey *key, Error *error);
bool roster_add(Roster *roster, const RosterKey *key, int32_t *unit, Error *error);
void roster_free(Roster *roster);
/* Names the first two cells that differ only as by a slip of the hand. */
void roster_note_lookalikes(const Roster *roster, json_t *notes);

static inline const char *roster_cell(const Roster *roster, size_t unit)
{
    return roster->cells.data + ((const uint32_t *)roster->offsets.data)[unit];
}

/* The units in order: by value when all are whole numbers, and otherwise by their bytes. The caller frees
 * it. NULL when out of memory. */
int32_t *roster_sort(const Roster *roster);

#include "src/base/arena.h"

#include <stdlib.h>
#include <string.h>

void *arena_allocate(Arena *arena)
{
    size_t bytes = arena->used + ARENA_ALIGNMENT;
    *arena = (Arena){.memory = aligned_alloc(ARENA_ALIGNMENT, bytes)};
    return arena->memory ? memset(arena->memory, 0, bytes) : NULL;
}

#include "src/base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *arena_memory(size_t bytes)
{
    const size_t huge_page = 2 << 20;
    void *memory = NULL;
    if (posix_memalign(&memory, bytes < 2 * huge_page ? ARENA_ALIGNMENT : huge_page, bytes + 1))
        return NULL;
    if (bytes >= 2 * huge_page)
        madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
    return memory;
}

void *arena_allocate(Arena *arena)
{
    size_t bytes = arena->used;
    *arena = (Arena){.memory = arena_memory(bytes)};
    return arena->memory ? memset(arena->memory, 0, bytes) : NULL;
}

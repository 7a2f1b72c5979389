/* Preloaded into the daemon, to fail one allocation or write. The file named by INJECT_FILE holds a
 * countdown for each of the two; the call that takes one to 0 fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALLOCATION, WRITE, KINDS };

static _Atomic int64_t *countdowns;

__attribute__((constructor)) static void map_countdowns(void)
{
    int file = open(getenv("INJECT_FILE") ?: "", O_RDWR | O_CLOEXEC);
    countdowns = mmap(NULL, KINDS * sizeof *countdowns, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (countdowns == MAP_FAILED)
        abort();
}

static bool fails(int kind, int cause)
{
    if (!countdowns || countdowns[kind] <= 0 || atomic_fetch_sub(&countdowns[kind], 1) != 1)
        return false;
    errno = cause;
    return true;
}

#define REAL(name)                                                                                           \
    ({                                                                                                       \
        static __typeof__(name) *real;                                                                       \
        real ?: (real = dlsym(RTLD_NEXT, #name));                                                            \
    })

void *malloc(size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(calloc)(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(realloc)(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(aligned_alloc)(alignment, size);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
    return fails(WRITE, ENOSPC) ? -1 : REAL(pwrite64)(file, bytes, size, offset);
}

int fsync(int file)
{
    return fails(WRITE, EIO) ? -1 : REAL(fsync)(file);
}

int fdatasync(int file)
{
    return fails(WRITE, EIO) ? -1 : REAL(fdatasync)(file);
}

int ftruncate64(int file, off64_t size)
{
    return fails(WRITE, EIO) ? -1 : REAL(ftruncate64)(file, size);
}

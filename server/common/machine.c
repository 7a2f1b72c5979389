#include "server/common/machine.h"

#include <cblas.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* OpenBLAS exports this for programs that fork, but has no header for it. */
int blas_thread_shutdown_(void) __attribute__((weak));

/* A file of one number, or of a quota and its period. "max", or no file, is no limit. */
static double read_limit(const char *group, const char *name)
{
    char path[2 * PATH_MAX], text[64] = "", *end = text;
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    double limit = fgets(text, sizeof text, file) ? strtod(text, &end) : 0;
    fclose(file);
    return limit > 0 ? limit / fmax(1, strtod(end, NULL)) : INFINITY;
}

/* The tightest along the path of a version 2 group, which libuv does not follow. */
static double group_limit(const char *name)
{
    char line[PATH_MAX];
    double limit = read_limit("", name);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups))
        for (char *end = strncmp(line, "0::", 3) ? NULL : strchr(line, '\n'); end; end = strrchr(line, '/')) {
            *end = 0;
            limit = fmin(limit, read_limit(line + 3, name));
        }
    if (groups)
        fclose(groups);
    return limit;
}

int machine_cores(void)
{
    return (int)fmin(uv_available_parallelism(), ceil(group_limit("cpu.max")));
}

size_t machine_memory(void)
{
    double memory = fmin((double)uv_get_total_memory(), group_limit("memory.max"));
    return (size_t)fmin(memory, (double)uv_get_constrained_memory() ?: INFINITY);
}

void machine_prepare_for_jobs(void)
{
    /* Jobs bring their own threads. The pool that OpenBLAS made as it loaded would only spin. */
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();

    /* Small jobs reuse warm memory, and a large one gives all of its own back when it ends. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

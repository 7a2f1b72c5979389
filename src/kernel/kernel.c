#include "src/kernel/kernel.h"

#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

extern const Kernel KERNEL_PORTABLE, KERNEL_AVX2, KERNEL_AVX512;

static const Kernel *chosen;

const Kernel *kernel_find(const char *name, Error *error)
{
    const struct {
        const Kernel *kernel;
        bool runs;
    } best_first[] = {
#ifdef __x86_64__
        {&KERNEL_AVX512, __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                             __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")},
        {&KERNEL_AVX2,
         __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")},
#endif
        {&KERNEL_PORTABLE, true},
    };
    for (size_t i = 0; i < sizeof best_first / sizeof *best_first; i++) {
        bool named = name && !strcmp(name, best_first[i].kernel->name);
        if (best_first[i].runs && (named || !name))
            return best_first[i].kernel;
        if (named) {
            error_set(error, ERROR_INPUT, "this CPU cannot run the %s kernel", name);
            return NULL;
        }
    }
    error_set(error, ERROR_INPUT, "there is no kernel '%s': choose portable, avx2 or avx512", name);
    return NULL;
}

bool kernel_choose(const char *name, Error *error)
{
    return (chosen = kernel_find(name, error));
}

const Kernel *kernel_current(void)
{
    return chosen ? chosen : kernel_find(NULL, &(Error){0});
}

unsigned set_float_mode(unsigned mode)
{
#ifdef __x86_64__
    unsigned old = _mm_getcsr();
    _mm_setcsr(mode);
    return old;
#else
    return mode;
#endif
}

#include "dsp/kernels/cpu.h"

#include <sched.h>

bool cpu_supports(CpuLevel level)
{
#ifdef HAVE_X86_KERNELS
    /* __builtin_cpu_supports() also checks that the OS saves the wide registers. */
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (level == CPU_SSE4)
        return __builtin_cpu_supports("sse4.1");
    if (level == CPU_AVX2)
        return avx2;
    if (level == CPU_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
#endif
#ifdef HAVE_ARM_KERNELS
    if (level == CPU_NEON)
        return true;
#endif
#ifdef HAVE_WASM_KERNELS
    if (level == CPU_SIMD128)
        return true;
#endif
    return level == CPU_C;
}

bool cpu_has_vnni(void)
{
#ifdef HAVE_X86_KERNELS
    return __builtin_cpu_supports("avx512vnni");
#else
    return false;
#endif
}

CpuLevel cpu_best_level(void)
{
    static const CpuLevel fastest_first[] = {CPU_AVX512, CPU_AVX2,    CPU_SSE4,
                                             CPU_NEON,   CPU_SIMD128, CPU_C};
    const CpuLevel *level = fastest_first;
    while (!cpu_supports(*level))
        level++;
    return *level;
}

const char *cpu_level_name(CpuLevel level)
{
    static const char *const names[CPU_LEVELS] = {"c", "avx2", "avx512", "neon", "sse4", "simd128"};
    return names[level];
}

int cpu_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
#else
    return 1;
#endif
}

/* Which instruction sets this processor and its operating system support. */
#ifndef DSP_KERNELS_CPU_H
#define DSP_KERNELS_CPU_H

#include <stdbool.h>

/* In the order of the library's flags. */
typedef enum { CPU_C, CPU_AVX2, CPU_AVX512, CPU_NEON, CPU_SSE4, CPU_SIMD128, CPU_LEVELS } CpuLevel;

bool cpu_supports(CpuLevel level);
/* AVX-512 VNNI, which the CPU_AVX512 kernels use if it is present. */
bool cpu_has_vnni(void);
CpuLevel cpu_best_level(void);
const char *cpu_level_name(CpuLevel level);

/* The number of cores that this process may run on. */
int cpu_cores(void);

#endif

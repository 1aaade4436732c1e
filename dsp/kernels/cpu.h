/* Which instruction sets this processor and its operating system support. */
#ifndef DSP_KERNELS_CPU_H
#define DSP_KERNELS_CPU_H

#include <stdbool.h>

typedef enum { CPU_C, CPU_AVX2, CPU_AVX512, CPU_NEON, CPU_LEVELS } CpuLevel;

bool cpu_supports(CpuLevel level);
/* AVX-512's dot products, which CPU_AVX512 uses where it finds them. */
bool cpu_has_vnni(void);
CpuLevel cpu_best_level(void);
const char *cpu_level_name(CpuLevel level);

/* How many this process may run on. */
int cpu_cores(void);

#endif

#include "models/pulse/builtin.h"

#include <sys/mman.h>
#include <unistd.h>

#include "builtin_weights.h"

/* As a C array, the weights would take the compiler most of a minute and a gigabyte. */
__asm__(".pushsection .rodata\n"
        ".global builtin_weights\n"
        ".hidden builtin_weights\n"
        ".balign 64\n"
        "builtin_weights:\n"
        ".incbin \"" BUILTIN_WEIGHTS_PATH "\"\n"
        ".popsection\n");

const uint32_t builtin_weights_size = BUILTIN_WEIGHTS_SIZE;
const uint8_t builtin_weights_sha256[32] = {BUILTIN_WEIGHTS_SHA256};

void builtin_weights_evict(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE),
                 start = page - (uintptr_t)builtin_weights % page;
    madvise((void *)(builtin_weights + start), (builtin_weights_size - start) / page * page,
            MADV_DONTNEED);
}

#include "models/pulse/builtin.h"

#include <sys/mman.h>
#include <unistd.h>

#include "builtin_weights.h"

/* As a C array, the weights would take the compiler most of a minute and a gigabyte. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global " #name "\n"                                                                  \
            ".hidden " #name "\n"                                                                  \
            ".balign 64\n" #name ":\n"                                                             \
            ".incbin \"" path "\"\n"                                                               \
            ".popsection\n");                                                                      \
    extern const uint8_t name[]

EMBED(builtin_model_bytes, BUILTIN_FOLDER "/model.safetensors");
EMBED(builtin_natural_bytes, BUILTIN_FOLDER "/natural.safetensors");

const Mapping builtin_model = {builtin_model_bytes, BUILTIN_MODEL_SIZE};
const Mapping builtin_natural = {builtin_natural_bytes, BUILTIN_NATURAL_SIZE};
const uint8_t builtin_model_sha256[SHA256_SIZE] = {BUILTIN_MODEL_SHA256};

void builtin_evict(const Mapping *weights)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE),
                 start = page - (uintptr_t)weights->bytes % page;
    madvise((void *)(weights->bytes + start), (weights->size - start) / page * page, MADV_DONTNEED);
}

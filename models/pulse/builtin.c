#include "models/pulse/builtin.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "builtin_weights.h"

#ifdef __wasm__
#define BEGIN_DATA(name) ".section .rodata." #name ",\"\",@\n"
#define END_DATA(name) ".size " #name ", . - " #name "\n"
#else
#define BEGIN_DATA(name) ".pushsection .rodata\n"
#define END_DATA(name) ".popsection\n"
#endif

/* As a C array, the weights would take the compiler most of a minute and a gigabyte. */
#define EMBED(name, path)                                                                          \
    __asm__(BEGIN_DATA(name) ".global " #name "\n"                                                 \
                             ".hidden " #name "\n"                                                 \
                             ".balign 64\n" #name ":\n"                                            \
                             ".incbin \"" path "\"\n" END_DATA(name));                             \
    extern const uint8_t name[]

EMBED(builtin_model_bytes, BUILTIN_FOLDER "/model.safetensors");
EMBED(builtin_natural_bytes, BUILTIN_FOLDER "/natural.safetensors");
EMBED(builtin_denoiser_bytes, BUILTIN_FOLDER "/denoiser.safetensors");

const Mapping builtin_model = {builtin_model_bytes, BUILTIN_MODEL_SIZE};
const Mapping builtin_natural = {builtin_natural_bytes, BUILTIN_NATURAL_SIZE};
const Mapping builtin_denoiser = {builtin_denoiser_bytes, BUILTIN_DENOISER_SIZE};
const uint8_t builtin_model_sha256[SHA256_SIZE] = {BUILTIN_MODEL_SHA256};

void builtin_evict(const Mapping *weights)
{
#ifdef __linux__
    const size_t page = (size_t)sysconf(_SC_PAGESIZE),
                 start = page - (uintptr_t)weights->bytes % page;
    madvise((void *)(weights->bytes + start), (weights->size - start) / page * page, MADV_DONTNEED);
#else
    (void)weights;
#endif
}

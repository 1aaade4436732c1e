/* A file of the source tree, linked in. As a C array, weights would take a minute to compile. */
#ifndef MODELS_BASE_EMBEDDED_H
#define MODELS_BASE_EMBEDDED_H

#include <stddef.h>
#include <stdint.h>
#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#define QUOTED(text) #text
#define EXPANDED(text) QUOTED(text)
/* Some platforms put an underscore before each name. */
#define LABEL(name) EXPANDED(__USER_LABEL_PREFIX__) #name

#if defined(__wasm__)
#define BEGIN_DATA(name) ".section .rodata." #name ",\"\",@\n"
#define END_DATA(name) ".size " #name ", . - " #name "\n.size " #name "_end, 0\n"
#elif defined(__APPLE__)
#define BEGIN_DATA(name) ".const_data\n"
#define END_DATA(name) ".text\n"
#elif defined(_WIN32)
#define BEGIN_DATA(name) ".section .rdata,\"dr\"\n"
#define END_DATA(name) ".text\n"
#else
#define BEGIN_DATA(name) ".pushsection .rodata\n"
#define END_DATA(name) ".popsection\n"
#endif
#ifdef __ELF__
#define DATA_LABEL(name) ".global " #name "\n.hidden " #name "\n" #name ":\n"
#else
#define DATA_LABEL(name) ".globl " LABEL(name) "\n" LABEL(name) ":\n"
#endif

#define EMBED_FILE(name, path)                                                                     \
    __asm__(BEGIN_DATA(name) ".balign 64\n" DATA_LABEL(                                            \
        name) ".incbin \"" SOURCE_FOLDER "/" path "\"\n" DATA_LABEL(name##_end) END_DATA(name));   \
    extern const char(name)[], name##_end[]

#define EMBEDDED_SIZE(name) ((uintptr_t)name##_end - (uintptr_t)(name))

typedef struct {
    const char *start, *end;
} Embedded;

#define EMBEDDED(name)                                                                             \
    {                                                                                              \
        name, name##_end                                                                           \
    }

static inline size_t embedded_size(Embedded file)
{
    return (uintptr_t)file.end - (uintptr_t)file.start;
}

/* Takes the pages out of resident memory. They come back from the file if they are read again. */
static inline void embedded_evict(Embedded file)
{
#ifdef __linux__
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), skip = page - (uintptr_t)file.start % page;
    if (embedded_size(file) > skip)
        madvise((void *)(file.start + skip), (embedded_size(file) - skip) / page * page,
                MADV_DONTNEED);
#else
    (void)file;
#endif
}

#endif

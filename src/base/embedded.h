/* Embeds a file of the source tree in the program. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

#include <stdint.h>

#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" SOURCE_FOLDER "/" path "\"\n" #name     \
            "_end:\n.popsection\n");                                                               \
    extern const char(name)[] __attribute__((visibility("hidden"))),                               \
        name##_end[] __attribute__((visibility("hidden")))

#define EMBEDDED_SIZE(name) ((uintptr_t)name##_end - (uintptr_t)(name))

#endif

#include "models/builtin.h"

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

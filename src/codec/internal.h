/* What the library's files share. */
#ifndef CODEC_INTERNAL_H
#define CODEC_INTERNAL_H

#include "models/pulse_model.h"
#include "src/codec/speechcodec.h"

struct SpeechcodecModel {
    PulseModel pulse;
    uint8_t hash[SPEECHCODEC_HASH_SIZE];
};

static inline bool valid_codebooks(int codebooks)
{
    return codebooks >= MIN_CODEBOOKS && codebooks <= CODEBOOKS;
}

static inline bool valid_codes(const uint16_t *codes, int count)
{
    for (int i = 0; i < count; i++)
        if (codes[i] >= CODEBOOK_SIZE)
            return false;
    return true;
}

#endif

/* The voice's input tokens: a symbol in the low bits, and flags (train/voice/phonemes.py). */
#ifndef MODELS_VOICE_PHONEMES_H
#define MODELS_VOICE_PHONEMES_H

#include <stdbool.h>
#include <stdint.h>

/* Three silences, and then CMUdict's phonemes with Festival's schwa, AX. */
/* clang-format off */
enum {
    SYMBOL_START, SYMBOL_PAUSE, SYMBOL_END,
    PH_AA, PH_AE, PH_AH, PH_AO, PH_AW, PH_AX, PH_AY, PH_EH, PH_ER, PH_EY, PH_IH, PH_IY, PH_OW,
    PH_OY, PH_UH, PH_UW,
    PH_B, PH_CH, PH_D, PH_DH, PH_F, PH_G, PH_HH, PH_JH, PH_K, PH_L, PH_M, PH_N, PH_NG, PH_P, PH_R,
    PH_S, PH_SH, PH_T, PH_TH, PH_V, PH_W, PH_Y, PH_Z, PH_ZH,
    SYMBOLS
};
/* clang-format on */

enum {
    STRESSED = 64,
    WORD_START = 128,
    WORD_END = 256,
    BEFORE_PAUSE = 512, /* on all of a phrase's last word */
    TOKEN_FLAGS = 4,
    MAX_SOUNDS = 64,
};

typedef uint16_t Phoneme;

/* A word's symbols, with no flag but STRESSED. */
typedef struct {
    uint8_t at[MAX_SOUNDS];
    int count;
} Sounds;

static inline int symbol_of(Phoneme token)
{
    return token % STRESSED;
}

static inline bool is_vowel(Phoneme token)
{
    return symbol_of(token) >= PH_AA && symbol_of(token) <= PH_UW;
}

/* Drops what does not fit. */
static inline void sounds_add(Sounds *sounds, int sound)
{
    if (sounds->count < MAX_SOUNDS)
        sounds->at[sounds->count++] = (uint8_t)sound;
}

#endif

/*
 * The letter-to-sound network reads a word backwards. Each letter's input includes its neighbours,
 * and its output is two slots, each a phoneme or empty.
 */
#include "models/voice/letters.h"

#include <string.h>

#include "models/nn/stage_loader.h"

enum {
    ALPHABET = 26,
    NEIGHBOURS = 4,
    LETTER_GAIN = 4,
    FEATURES = ALPHABET * (2 * NEIGHBOURS + 1),
    SLOTS = 2,
    CHOICES = 2 * SYMBOLS, /* the second half is stressed */
};

void letters_load(Stage *letters, const Loader *loader)
{
    stage_load(letters, loader, "letters", MAX_LETTERS, FEATURES, SLOTS * CHOICES);
}

static void describe_letter(Cell *features, const char *word, int size, int place)
{
    memset(features, 0, FEATURES * sizeof *features);
    for (int at = place + NEIGHBOURS; at >= place - NEIGHBOURS; at--, features += ALPHABET)
        if (at >= 0 && at < size && word[at] >= 'a' && word[at] <= 'z')
            features[word[at] - 'a'].real = LETTER_GAIN;
}

static void choose_sound(Sounds *sounds, const Cell *logits)
{
    int best = 0;
    for (int i = 1; i < CHOICES; i++)
        best = logits[i].real > logits[best].real ? i : best;
    if (best % SYMBOLS >= PH_AA)
        sounds_add(sounds, best % SYMBOLS + best / SYMBOLS * STRESSED);
}

void sound_out(StageState *state, Sounds *sounds, const char *word)
{
    const int size = (int)strnlen(word, MAX_LETTERS);
    sounds->count = 0;
    if (size == 0)
        return;
    state->tokens = size;
    for (int i = 0; i < size; i++)
        describe_letter(stage_input(state, i), word, size, size - 1 - i);
    stage_reset(state);
    stage_step(state);
    for (int slot = SLOTS * size - 1; slot >= 0; slot--)
        choose_sound(sounds, stage_output(state, slot / SLOTS) + slot % SLOTS * CHOICES);
}

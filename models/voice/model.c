#include "models/voice/model.h"

#include "dsp/bytes.h"
#include "models/nn/stage_loader.h"
#include <stdio.h>
#include <string.h>
/*
 * Entries are sorted and front-coded, in blocks. An entry has two fields: a word and its phonemes.
 * A field is the length of the prefix shared with the previous entry, and then the remaining bytes,
 * the last of which has the LAST bit set.
 */

enum { LAST = 128, START_BYTES = 4 };

#define VERB_MARK "+"

typedef struct {
    const uint8_t *at, *end;
    Sounds word, sounds;
} Cursor;

static const uint8_t *load_bytes(const Loader *loader, const char *name, size_t *size)
{
    Tensor tensor;
    if (loader_failed(loader) || checkpoint_find(loader->file, name, &tensor, loader->error) < 0)
        return NULL;
    if (tensor.type != TENSOR_I8 || tensor.palette.indices) {
        error_describe(loader->error, "tensor %s should hold bytes", name);
        return NULL;
    }
    *size = tensor.rows * tensor.columns;
    uint8_t *bytes = loader_alloc(loader, *size, 1);
    return bytes ? memcpy(bytes, tensor.data, *size) : NULL;
}

void lexicon_load(Lexicon *lexicon, const Loader *loader)
{
    *lexicon = (Lexicon){0};
    lexicon->entries = load_bytes(loader, "lexicon.entries", &lexicon->size);
    lexicon->starts = load_bytes(loader, "lexicon.starts", &lexicon->blocks);
    lexicon->blocks /= START_BYTES;
}

static const uint8_t *block_start(const Lexicon *lexicon, size_t block)
{
    if (block == lexicon->blocks)
        return lexicon->entries + lexicon->size;
    const size_t start = get_le(lexicon->starts + block * START_BYTES, START_BYTES);
    return lexicon->entries + (start < lexicon->size ? start : lexicon->size);
}

static Cursor open_block(const Lexicon *lexicon, size_t block)
{
    return (Cursor){.at = block_start(lexicon, block), .end = block_start(lexicon, block + 1)};
}

static bool read_field(Cursor *cursor, Sounds *field)
{
    if (cursor->at >= cursor->end || *cursor->at > field->count)
        return false;
    field->count = *cursor->at++;
    while (cursor->at < cursor->end) {
        sounds_add(field, *cursor->at % LAST);
        if (*cursor->at++ & LAST)
            return true;
    }
    return false;
}

/* Reads an entry, and compares its word with `word`. The end of the block compares greater. */
static int compare_next(Cursor *cursor, const char *word)
{
    if (!read_field(cursor, &cursor->word) || !read_field(cursor, &cursor->sounds))
        return 1;
    const size_t ours = cursor->word.count, theirs = strlen(word);
    const int order = memcmp(cursor->word.at, word, ours < theirs ? ours : theirs);
    return order ? order : (ours > theirs) - (ours < theirs);
}

static bool find(const Lexicon *lexicon, Sounds *sounds, const char *word)
{
    size_t low = 0;
    for (size_t high = lexicon->blocks; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        Cursor first = open_block(lexicon, middle);
        *(compare_next(&first, word) > 0 ? &high : &low) = middle;
    }
    Cursor cursor = open_block(lexicon, low);
    int order;
    while ((order = compare_next(&cursor, word)) < 0)
        continue;
    if (order == 0)
        *sounds = cursor.sounds;
    return order == 0;
}

bool lexicon_find(const Lexicon *lexicon, Sounds *sounds, const char *word, bool verb)
{
    char marked[MAX_SOUNDS + 2];
    snprintf(marked, sizeof marked, "%s" VERB_MARK, word);
    return lexicon->blocks > 0 &&
           ((verb && find(lexicon, sounds, marked)) || find(lexicon, sounds, word));
}
/*
 * The letter-to-sound network reads a word backwards. Each letter's input includes its neighbours,
 * and its output is two slots, each a phoneme or empty.
 */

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

void voice_model_load(VoiceModel *model, const Loader *loader, const Checkpoint *codec,
                      const char *id)
{
    check_addition(loader, TYPE_VOICE, id);
    const Loader of_codec = {codec, codec->options, loader->engine, loader->precision,
                             loader->error};
    vocoder_load_codes(&model->codec, &pulse1_scheme, &of_codec);
    load_model_name(model->name, loader);
    lexicon_load(&model->lexicon, loader);
    letters_load(&model->letters, loader);
    stage_load(&model->backwards, loader, "backwards", TEXT_STEP, TOKEN_FEATURES, 0);
    stage_load(&model->forwards, loader, "forwards", TEXT_STEP, model->backwards.output.outputs,
               TOKEN_STATE + 1);
    stage_load(&model->hops, loader, "hops", FRAME_HOPS, HOP_FEATURES, HOP_TOKEN + 2);
    stage_load(&model->frames, loader, "frames", 1, FRAME_HOPS * HOP_TOKEN + PROSODY_FEATURES,
               OUTPUTS_PER_VALUE * VALUES);
    model->feedback = load_floats(loader, "feedback", VALUES, VALUES);
}

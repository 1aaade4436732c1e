/*
 * Speaks tokens as frames of codes (train/voice/speaking.py).
 *
 *   tokens -> backwards, forwards      -> a state and a length for each
 *          -> hops, every 10 ms        -> a hop's token, pitch and level
 *          -> the sampler, every 80 ms -> 16 codes
 *
 * The lengths are settled before the first frame, so nothing can be skipped or said twice.
 */
#ifndef MODELS_VOICE_GENERATOR_H
#define MODELS_VOICE_GENERATOR_H

#include "models/voice/model.h"

typedef struct {
    float pitch[FRAME_HOPS]; /* log2 Hz */
    float level;
    const Cell *tokens[FRAME_HOPS]; /* HOP_TOKEN cells each, for the `frames` stage */
} FrameTarget;

typedef struct {
    const VoiceModel *model;
    HeadsState heads;
    StageState values;
    Prosody prosody;
    FrameParams previous;
    int frames;
    uint64_t *random;
} Sampler;

/* Check arena->failed afterwards. */
void sampler_init(Sampler *sampler, const VoiceModel *model, Arena *arena);
/* If `*random` is 0, sampling is greedy. */
void sampler_begin(Sampler *sampler, uint64_t *random);
void sampler_draw(Sampler *sampler, uint16_t codes[CODEBOOKS], const FrameTarget *target);

enum { MAX_PHONEMES = 512 };

/* From SYMBOL_START to SYMBOL_END. */
typedef struct {
    Phoneme tokens[MAX_PHONEMES];
    int count;
    bool rises; /* as a question does */
} PhonemeString;

typedef struct {
    const VoiceModel *model;
    StageState backwards, forwards, hops;
    Cell *rows; /* for each token: the backward stage's output, later the forward one's */
    int row_size, count;
    float lengths[MAX_PHONEMES]; /* in hops, at the usual speed */
    float speed, duration, pitch_offset;
    int hop, token;
    float token_start;
    float rise_start, rise_end, rise_base;
    Sampler sampler;
} CodeGenerator;

/* Check arena->failed afterwards. */
void generator_init(CodeGenerator *generator, const VoiceModel *model, Arena *arena);

/* `speed` and `pitch` are factors. `random` varies the reading a little, unless it is 0. */
void generator_begin(CodeGenerator *generator, const PhonemeString *phonemes, float speed,
                     float pitch, uint64_t *random);
/* Returns false after the last frame. */
bool generator_next(CodeGenerator *generator, uint16_t codes[CODEBOOKS]);

void silent_frame(uint16_t codes[CODEBOOKS]);

#endif

/* train/pulse2/network.py defines the same features. */
#include "models/pulse2/pulse2.h"

#include <string.h>

#include "dsp/kernels/fixed.h"

#define VOICED 0.6f

enum { NOTES = CODEBOOK_SIZE / LEVELS, FIRST_NOTE = 31, VALUE_CODES = CODEBOOKS - 1 };

/* The notes run from PITCH_MIN to PITCH_MAX, 63 cents apart. */
static int32_t note_pitch(int note)
{
    return (33 * note - 1008) * FIXED_ONE / 630;
}

static float clamp(float x, float least, float most)
{
    return fminf(fmaxf(x, least), most);
}

static void dequantize(const void *tables, FrameParams *frame, const uint16_t *codes, int codebooks)
{
    (void)tables;
    *frame = (FrameParams){.level = codes[0] % LEVELS * FIXED_ONE, .codebooks = codebooks};
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        frame->pitch[hop] = note_pitch(codes[0] / LEVELS);
    dequantize_values(frame->values, codes + 1, codebooks - 1);
}

static int nearest_note(float pitch)
{
    const float place = (pitch - PITCH_MIN) / (PITCH_MAX - PITCH_MIN) * (NOTES - 1);
    return (int)lrintf(clamp(place, 0, NOTES - 1));
}

/* The mean pitch of the loud, voiced hops. An unvoiced frame holds the last note, which is cheap.
 */
static int choose_note(const EncoderFrame *frame, const Prosody *prosody)
{
    const Spectrogram *spectrogram = &frame->spectrogram;
    float total = 0, moment = 0, most_voiced = 0;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const float voicing = spectrogram->voicing[hop];
        float power = 0;
        for (int band = 0; band < MEL_BANDS; band++)
            power += spectrogram->power[hop][band];
        const float weight =
            voicing * voicing * voicing * voicing * sqrtf(power / MEL_BANDS) + 1e-12f;
        total += weight;
        moment += weight * frame->pitch[hop];
        most_voiced = fmaxf(most_voiced, voicing);
    }
    if (most_voiced >= VOICED && spectrogram->level > 0)
        return nearest_note(moment / total);
    return prosody->started ? nearest_note(prosody->pitch + PITCH_CENTRE) : FIRST_NOTE;
}

/* The context is each hop's pitch, the level, each hop's glide from the note, and its voicing. */
static void code_prosody(const void *tables, EncoderFrame *frame, Prosody *prosody)
{
    (void)tables;
    const int note = choose_note(frame, prosody);
    frame->codes[0] = note * LEVELS + frame->spectrogram.level;
    prosody->pitch = fixed_to_float(note_pitch(note));
    describe_level(prosody, frame->context + FRAME_HOPS, (float)frame->spectrogram.level);
    Cell *glides = frame->context + PROSODY_FEATURES, *voicings = glides + FRAME_HOPS;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const float pitch = frame->pitch[hop] - PITCH_CENTRE,
                    voicing = frame->spectrogram.voicing[hop];
        frame->context[hop].real = pitch;
        glides[hop].real = clamp(12 * (pitch - prosody->pitch), -4, 4) * voicing * voicing;
        voicings[hop].real = 3 * voicing - 2;
    }
}

/* The note's pitch, the level, and the note's step from the last. */
static void describe_for_decoder(Cell *features, const FrameParams *frame, Prosody *prosody)
{
    const float pitch = fixed_to_float(frame->pitch[0]);
    features[0].real = pitch;
    features[1 + LEVEL_FEATURES].real =
        prosody->started ? clamp(6 * (pitch - prosody->pitch), -3, 3) : 0;
    prosody->pitch = pitch;
    describe_level(prosody, features + 1, fixed_to_float(frame->level));
}

static void describe_for_heads(int32_t *feature, const FrameParams *frame)
{
    for (int code = 1; code < CODEBOOKS; code++)
        *feature++ = code >= frame->codebooks ? FIXED_ONE : 0;
    *feature++ = 2 * frame->pitch[0];
    *feature++ = frame->level / 2 - 5 * FIXED_ONE;
    *feature = FIXED_ONE;
}

/* The frame keeps the last note and level. The decoder has learned to do without the other codes.
 */
static void conceal(FrameParams *frame, const FrameParams *history, int count, HeadsState *heads)
{
    (void)history;
    (void)count;
    (void)heads;
    memset(frame->values, 0, sizeof frame->values);
    frame->codebooks = 1;
    frame->lost = true;
}

const Scheme pulse2_scheme = {
    .heads = {.prosody_codes = 1,
              .prosody = {{2, LEVELS + NOTES, {LEVELS, NOTES}}},
              .first_local = 1,
              .differential = true,
              .features = VALUE_CODES + 3,
              .describe = describe_for_heads},
    .dequantize = dequantize,
    .context_size = PROSODY_FEATURES + 2 * FRAME_HOPS,
    .code_prosody = code_prosody,
    .decoder_features = 2 + LEVEL_FEATURES,
    .describe = describe_for_decoder,
    .pitch_outputs = FRAME_HOPS,
    .conceal = conceal,
};

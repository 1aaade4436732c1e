#include "models/vocoder/decoder.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "dsp/signal/fade.h"
#include "models/nn/stage_loader.h"

#define GLIDE_GAIN 0.05f /* octaves for each unit of a pitch output */

enum { LAST = CASCADE_STAGES - 1, PITCH_OCTAVES = 4 };

/* How many of a stage's outputs go on to the next stage, as two tokens. */
static int split_outputs(const Cascade *cascade, const Scheme *scheme, int stage)
{
    return cascade->stages[stage].output.outputs - (stage == 0 ? scheme->pitch_outputs : 0);
}

static void load_cascade(Cascade *cascade, const Scheme *scheme, const Loader *loader, int controls)
{
    const int values = scheme_values(scheme);
    int inputs = 2 * values + values / DIGITS + scheme->decoder_features;
    *cascade = (Cascade){.tokens = {1, 2, 4, FRAME_HOPS}};
    for (int i = 0; i < LAST; i++) {
        stage_load(&cascade->stages[i], loader, name_format("decoder.stages.%d", i).text,
                   cascade->tokens[i], inputs, 0);
        const int outputs = split_outputs(cascade, scheme, i);
        if (outputs < 2 || outputs % 2)
            error_describe(loader->error, "the outputs of decoder stage %d do not split in two", i);
        inputs = outputs / 2;
    }
    stage_load(&cascade->stages[LAST], loader, name_format("decoder.stages.%d", LAST).text,
               FRAME_HOPS, inputs + 2 * PITCH_OCTAVES, controls);
}

static const PhaseMap *load_phases(const Loader *loader, bool natural)
{
    PhaseMap *map = loader_alloc(loader, 1, sizeof *map);
    if (map && !phase_map_init(map, &loader->engine->kernels, natural))
        error_describe(loader->error, "out of memory");
    return map;
}

void decoder_load_reference(VocoderModel *model, const Loader *loader)
{
    load_cascade(&model->reference, model->scheme, loader, HOP_GAINS);
    model->reference_phases = load_phases(loader, false);
    model->noise = load_floats(loader, "noise", NOISE_LENGTH, 1);
}

void decoder_load_natural(VocoderModel *model, const Loader *loader)
{
    load_cascade(&model->natural, model->scheme, loader, NATURAL_CONTROLS);
    model->natural_phases = load_phases(loader, true);
    stage_load(&model->treble, loader, "treble", FRAME_HOPS, HOP_GAINS, TREBLE_POINTS);
}

void decoder_init(VocoderDecoder *decoder, int frames, Arena *arena)
{
    const VocoderModel *model = decoder->model;
    if (model->scheme->heads.forecast_size > 0)
        heads_state_init(&decoder->heads, &model->heads, arena);
    cascade_batch_init(&decoder->cascade, decoder->natural ? &model->natural : &model->reference,
                       frames, arena);
    if (decoder->full_band)
        stage_batch_init(&decoder->treble, &model->treble, FRAME_HOPS, frames, arena);
}

static void remember(VocoderDecoder *decoder, const FrameParams *frame)
{
    if (decoder->remembered == CONCEALMENT_HISTORY) {
        decoder->remembered--;
        memmove(decoder->history, decoder->history + 1, decoder->remembered * sizeof *frame);
    }
    decoder->history[decoder->remembered++] = *frame;
}

/* Returns the gain to play the frame at, which fades over a long loss. */
static float conceal(VocoderDecoder *decoder, FrameParams *frame)
{
    *frame = decoder->remembered ? decoder->history[decoder->remembered - 1]
                                 : (FrameParams){.codebooks = CODEBOOKS};
    if (frame->level == 0 || concealment_gain(decoder->lost_in_a_row + 1) == 0)
        return 0;
    if (!decoder->repeats)
        decoder->model->scheme->conceal(frame, decoder->history, decoder->remembered,
                                        &decoder->heads);
    remember(decoder, frame);
    return concealment_gain(++decoder->lost_in_a_row);
}

float decoder_take(VocoderDecoder *decoder, FrameParams *frame, const uint16_t *codes,
                   int codebooks)
{
    float gain = 1;
    if (codes) {
        decoder->model->scheme->dequantize(decoder->model->tables, frame, codes, codebooks);
        remember(decoder, frame);
        decoder->lost_in_a_row = 0;
    } else {
        gain = conceal(decoder, frame);
    }
    return frame->level > 0 ? gain * level_amplitude(fixed_to_float(frame->level)) : 0;
}

/* The input is the values, half the previous frame's, flags for absent codes, and the prosody. */
static void describe_frame(VocoderDecoder *decoder, Cell *token, const Cell *previous,
                           const FrameParams *frame)
{
    const Scheme *scheme = decoder->model->scheme;
    const int values = scheme_values(scheme);
    for (int i = 0; i < values; i++) {
        token[values + i].real = 0.5f * previous[i].real;
        token[i].real = fixed_to_float(frame->values[i]);
    }
    Cell *flag = token + 2 * values;
    for (int code = scheme->heads.prosody_codes; code < CODEBOOKS; code++)
        flag++->real = code >= frame->codebooks ? 1 : 0;
    scheme->describe(flag, frame, &decoder->prosody);
}

/* The last stage is told each hop's pitch, so that it knows where the harmonics fall. */
static void set_pitch(VocoderDecoder *decoder, Hop *hops, const FrameParams *frame, int index)
{
    const StageState *first = &decoder->cascade.stages[0], *last = &decoder->cascade.stages[LAST];
    const int glides = decoder->model->scheme->pitch_outputs;
    const Cell *glide = stage_output(first, index) + first->stage->output.outputs - glides;
    float angles[FRAME_HOPS][PITCH_OCTAVES], sines[FRAME_HOPS][PITCH_OCTAVES],
        cosines[FRAME_HOPS][PITCH_OCTAVES];
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        float pitch = fixed_to_float(frame->pitch[hop]);
        if (hop < glides)
            pitch = fminf(fmaxf(pitch + GLIDE_GAIN * glide[hop].real, PITCH_MIN - PITCH_CENTRE),
                          PITCH_MAX - PITCH_CENTRE);
        hops[hop].pitch = pitch + PITCH_CENTRE;
        for (int i = 0; i < PITCH_OCTAVES; i++)
            angles[hop][i] = pitch * (float)(1 << i);
    }
    last->stage->engine->kernels.sincos((float *)sines, (float *)cosines, (float *)angles,
                                        FRAME_HOPS * PITCH_OCTAVES);
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        Cell *waves = stage_input(last, index * FRAME_HOPS + hop) + last->stage->input.inputs -
                      2 * PITCH_OCTAVES;
        memcpy(waves, sines[hop], sizeof sines[hop]);
        memcpy(waves + PITCH_OCTAVES, cosines[hop], sizeof cosines[hop]);
    }
}

static void step_and_split(VocoderDecoder *decoder, int index)
{
    StageState *stage = &decoder->cascade.stages[index];
    const int size = split_outputs(decoder->cascade.cascade, decoder->model->scheme, index) / 2;
    stage_step(stage);
    for (int half = 0; half < 2 * stage_tokens(stage); half++)
        memcpy(stage_input(stage + 1, half), stage_output(stage, half / 2) + half % 2 * size,
               size * sizeof(Cell));
}

/* Bandwidth extension: predicts the treble gains of the hops that have any, from their controls. */
static void predict_treble(StageState *treble, Hop *hops, int frames)
{
    int token = 0;
    for (const Hop *hop = hops; hop < hops + frames * FRAME_HOPS; hop++)
        if (has_treble(hop->bandwidth))
            memcpy(stage_input(treble, token++), hop->controls, HOP_GAINS * sizeof(float));
    if (token == 0)
        return;
    treble->steps = token / FRAME_HOPS;
    stage_step(treble);
    token = 0;
    for (Hop *hop = hops; hop < hops + frames * FRAME_HOPS; hop++)
        if (has_treble(hop->bandwidth))
            memcpy(hop->treble, stage_output(treble, token++), sizeof hop->treble);
}

void decoder_run(VocoderDecoder *decoder, Hop *hops, const FrameParams *frames, int count)
{
    StageState *first = &decoder->cascade.stages[0], *last = &decoder->cascade.stages[LAST];
    for (int i = 0; i < count; i++)
        describe_frame(decoder, stage_input(first, i),
                       stage_input(first, (i ? i : first->steps) - 1), &frames[i]);
    cascade_set_frames(&decoder->cascade, count);
    for (int i = 0; i < LAST; i++)
        step_and_split(decoder, i);
    for (int i = 0; i < count; i++)
        set_pitch(decoder, hops + i * FRAME_HOPS, &frames[i], i);
    stage_step(last);
    for (int hop = 0; hop < count * FRAME_HOPS; hop++)
        memcpy(hops[hop].controls, stage_output(last, hop),
               last->stage->output.outputs * sizeof(float));
    if (decoder->full_band)
        predict_treble(&decoder->treble, hops, count);
}

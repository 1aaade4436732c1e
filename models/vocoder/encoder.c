#include "models/vocoder/encoder.h"

#include <stdlib.h>
#include <string.h>

#include "models/nn/stage_loader.h"

/* The spectrogram is halved in time and in frequency: early low, early high, late low, late high.
 */
enum {
    PATCHES = 4,
    LATE_PATCHES = 2,
    PATCH_HOPS = FRAME_HOPS / 2,
    PATCH_SIZE = PATCH_HOPS * (MEL_BANDS + PERIODICITY_BANDS / 2),
};

static int joined_size(const VocoderModel *model, int patches)
{
    return patches * model->patches.output.outputs + model->scheme->context_size;
}

void encoder_load_patches(VocoderModel *model, const Loader *loader)
{
    const int values = scheme_values(model->scheme);
    stage_load(&model->patches, loader, "encoder.patches", PATCHES, PATCH_SIZE + PATCHES, 0);
    model->feedback = load_floats(loader, "encoder.rounder.feedback", values, values);
    stage_load(&model->detector, loader, "detector", 1, joined_size(model, PATCHES), 1);
}

static void load_frame_stage(Stage *stage, const VocoderModel *model, const Loader *loader,
                             const char *name)
{
    stage_load(stage, loader, name, 1, joined_size(model, PATCHES + LATE_PATCHES),
               OUTPUTS_PER_VALUE * scheme_values(model->scheme));
}

void encoder_load_plain(VocoderModel *model, const Loader *loader)
{
    load_frame_stage(&model->frame, model, loader, "encoder.frame");
}

void encoder_load_denoising(VocoderModel *model, const Loader *loader)
{
    guide_load(&model->guide, loader);
    load_frame_stage(&model->denoising_frame, model, loader, "frame");
}

bool encoder_init(VocoderEncoder *encoder, int frames, Arena *arena)
{
    const VocoderModel *model = encoder->model;
    encoder->tracker = pitch_tracker_create(&model->patches.engine->kernels);
    encoder->analyser = analyser_create(&model->patches.engine->kernels);
    stage_batch_init(&encoder->patches, &model->patches, PATCHES, frames, arena);
    stage_batch_init(&encoder->frame, encoder->denoises ? &model->denoising_frame : &model->frame,
                     1, frames, arena);
    if (encoder->detects)
        stage_batch_init(&encoder->detector, &model->detector, 1, frames, arena);
    if (encoder->denoises)
        guide_init(&encoder->guide, &model->guide, arena);
    return encoder->tracker && encoder->analyser;
}

void encoder_release(VocoderEncoder *encoder)
{
    free(encoder->tracker);
    analyser_destroy(encoder->analyser);
}

/* Measures the power plane, which the guide needs, and finds the pitch. */
static void find_pitch(VocoderEncoder *encoder, EncoderFrame *frame, float weight[FRAME_HOPS],
                       const float *span)
{
    GuideInput input;
    analyse_power(encoder->analyser, &frame->spectrogram, input.spectra, span);
    if (!encoder->denoises) {
        pitch_track(encoder->tracker, span, frame->pitch, weight);
        return;
    }
    pitch_correlate(encoder->tracker, span, input.correlation);
    guide_step(&encoder->guide, &input, &frame->spectrogram);
    guide_pitch(&encoder->guide, &frame->spectrogram, frame->pitch, weight);
}

void encoder_analyse(VocoderEncoder *encoder, EncoderFrame *frame, const float *span)
{
    const VocoderModel *model = encoder->model;
    float weight[FRAME_HOPS];
    find_pitch(encoder, frame, weight, span);
    if (model->scheme->code_pitch)
        model->scheme->code_pitch(model->tables, frame, weight);
    analyse_harmonics(encoder->analyser, &frame->spectrogram, span, frame->pitch);
    if (encoder->denoises)
        guide_clean(&encoder->guide, &frame->spectrogram);
    choose_level(encoder->analyser, &frame->spectrogram);
    model->scheme->code_prosody(model->tables, frame, &encoder->prosody);
    frame->depth = encoder->prosody.peak - encoder->prosody.level;
    normalise_spectrogram(encoder->analyser, &frame->spectrogram);
}

static Cell *append(Cell *to, const void *from, int count)
{
    memcpy(to, from, count * sizeof *to);
    return to + count;
}

static void cut_patch(Cell *to, const Spectrogram *from, int patch)
{
    const int first_hop = patch / 2 * PATCH_HOPS, high = patch % 2;
    const int mel = MEL_BANDS / 2, wide = PERIODICITY_BANDS / 2;
    for (int hop = first_hop; hop < first_hop + PATCH_HOPS; hop++) {
        to = append(to, from->power[hop] + high * mel, mel);
        to = append(to, from->envelope[hop] + high * mel, mel);
        to = append(to, from->periodicity[hop] + high * wide, wide);
    }
    to[patch].real = 1;
}

static Cell *append_patches(Cell *to, const StageState *patches, int frame)
{
    for (int patch = 0; patch < PATCHES; patch++)
        to = append(to, stage_output(patches, frame * PATCHES + patch),
                    patches->stage->output.outputs);
    return to;
}

/* A frame's token is its four patches, the previous frame's late two, and the context. */
static void join_patches(VocoderEncoder *encoder, int index, const Cell *context)
{
    const int size = encoder->model->patches.output.outputs;
    const Cell *previous = stage_input(&encoder->frame, (index ? index : encoder->frame.steps) - 1);
    Cell *token = stage_input(&encoder->frame, index);
    Cell *end = append(token + PATCHES * size, previous + (PATCHES - LATE_PATCHES) * size,
                       LATE_PATCHES * size);
    append_patches(token, &encoder->patches, index);
    append(end, context, encoder->model->scheme->context_size);
}

static void choose_codes(const VocoderModel *model, EncoderFrame *frame, const float *outputs)
{
    const Scheme *scheme = model->scheme;
    memcpy(frame->embedding, outputs, scheme_values(scheme) * sizeof *outputs);
    quantize_values(frame->codes + scheme->heads.prosody_codes, scheme_values(scheme), outputs,
                    model->feedback);
    if (scheme->revise_codes)
        scheme->revise_codes(frame);
}

static void detect_speech(VocoderEncoder *encoder, EncoderFrame *frames, int count)
{
    StageState *detector = &encoder->detector;
    for (int i = 0; i < count; i++)
        append(append_patches(stage_input(detector, i), &encoder->patches, i), frames[i].context,
               encoder->model->scheme->context_size);
    detector->steps = count;
    stage_step(detector);
    for (int i = 0; i < count; i++)
        frames[i].activity =
            frames[i].spectrogram.level > 0 ? 1 / (1 + expf(-stage_output(detector, i)->real)) : 0;
}

void encoder_run(VocoderEncoder *encoder, EncoderFrame *frames, int count)
{
    for (int token = 0; token < count * PATCHES; token++)
        cut_patch(stage_input(&encoder->patches, token), &frames[token / PATCHES].spectrogram,
                  token % PATCHES);
    encoder->patches.steps = count;
    stage_step(&encoder->patches);
    for (int i = 0; i < count; i++)
        join_patches(encoder, i, frames[i].context);
    encoder->frame.steps = count;
    stage_step(&encoder->frame);
    for (int i = 0; i < count; i++)
        choose_codes(encoder->model, &frames[i], &stage_output(&encoder->frame, i)->real);
    if (encoder->detects)
        detect_speech(encoder, frames, count);
}

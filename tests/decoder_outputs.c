/*
 * Turns frames of 16 int16 codes into the decoder's fp32 outputs, for comparison with PyTorch.
 * Given a model's folder, it runs that natural decoder, and each hop's treble follows its controls.
 */
#include <stdio.h>

#include "src/codec/internal.h"

static void dump(const PulseModel *model, bool natural, Arena *arena)
{
    StagedDecoderState state;
    StageState treble;
    staged_decoder_state_init(&state, natural ? &model->natural.decoder : &model->decoder, 1,
                              arena);
    if (natural)
        stage_state_init(&treble, &model->natural.treble, FRAME_HOPS, arena);
    for (uint16_t codes[CODEBOOKS]; !arena->failed && fread(codes, sizeof codes, 1, stdin) == 1;) {
        Frame frame;
        Hop hops[FRAME_HOPS];
        dequantize_frame(&model->quantizer, &frame, codes, CODEBOOKS);
        staged_decoder_step(&state, hops, &frame, 1);
        for (int hop = 0; hop < FRAME_HOPS; hop++)
            hops[hop].bandwidth = SPEECH_RATE;
        if (natural)
            guess_treble(&treble, hops, 1);
        for (const Hop *hop = hops; hop < hops + FRAME_HOPS; hop++) {
            fwrite(hop->controls, sizeof(float), natural ? NATURAL_CONTROLS : HOP_GAINS, stdout);
            fwrite(hop->treble, sizeof(float), natural ? TREBLE_POINTS : 0, stdout);
        }
    }
}

int main(int count, char **arguments)
{
    const char *folder = count > 1 ? arguments[1] : NULL;
    const unsigned flags = SPEECHCODEC_PRECISION_F32 | (folder ? SPEECHCODEC_WITH_NATURAL : 0);
    SpeechcodecModel *model;
    if (speechcodec_model_open(&model, folder, flags, NULL, 0) < 0)
        return 1;
    Arena arena = {0};
    dump(&model->pulse, model->natural_decoder, &arena);
    arena_release(&arena);
    speechcodec_model_close(model);
    return 0;
}

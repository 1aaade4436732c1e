/*
 * Turns frames of 16 int16 codes into the decoder's fp32 outputs, for comparison with PyTorch.
 * Given a model's folder, it runs that natural decoder, and each hop's treble follows its controls.
 */
#include <stdio.h>

#include "models/vocoder/decoder.h"
#include "src/codec/internal.h"

static void dump(const VocoderModel *model, bool natural, Arena *arena)
{
    VocoderDecoder decoder = {.model = model, .natural = natural, .full_band = natural};
    decoder_init(&decoder, 1, arena);
    for (uint16_t codes[CODEBOOKS]; !arena->failed && fread(codes, sizeof codes, 1, stdin) == 1;) {
        FrameParams frame;
        Hop hops[FRAME_HOPS];
        for (int hop = 0; hop < FRAME_HOPS; hop++)
            hops[hop].bandwidth = SPEECH_RATE;
        decoder_take(&decoder, &frame, codes, CODEBOOKS);
        decoder_run(&decoder, hops, &frame, 1);
        for (const Hop *hop = hops; hop < hops + FRAME_HOPS; hop++) {
            fwrite(hop->controls, sizeof(float), natural ? NATURAL_CONTROLS : HOP_GAINS, stdout);
            fwrite(hop->treble, sizeof(float), natural ? TREBLE_POINTS : 0, stdout);
        }
    }
}

int main(int count, char **arguments)
{
    const char *folder = count > 1 ? arguments[1] : NULL;
    SpeechcodecModel *model;
    if (speechcodec_model_open(&model, folder, SPEECHCODEC_PRECISION_F32, NULL, 0) < 0 ||
        model_load(model, PART_CODES) < 0 ||
        model_load(model, folder ? PART_NATURAL : PART_REFERENCE) < 0)
        return 1;
    Arena arena = {0};
    dump(model->networks, folder, &arena);
    arena_release(&arena);
    speechcodec_model_close(model);
    return 0;
}

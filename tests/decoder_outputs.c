/* Turns frames of 16 int16 codes into the decoder's fp32 outputs, for comparison with PyTorch. */
#include <stdio.h>

#include "src/codec/internal.h"

int main(void)
{
    SpeechcodecModel *model;
    if (speechcodec_model_open(&model, NULL, SPEECHCODEC_PRECISION_F32, NULL, 0) < 0)
        return 1;
    Arena arena = {0};
    StagedDecoderState state;
    staged_decoder_state_init(&state, &model->pulse.decoder, &arena);
    for (uint16_t codes[CODEBOOKS]; !arena.failed && fread(codes, sizeof codes, 1, stdin) == 1;) {
        Frame frame;
        float controls[FRAME_HOPS * HOP_CONTROLS];
        dequantize_frame(&model->pulse.quantizer, &frame, codes, CODEBOOKS);
        staged_decoder_step(&state, controls, &frame);
        fwrite(controls, sizeof controls, 1, stdout);
    }
    arena_release(&arena);
    speechcodec_model_close(model);
    return 0;
}

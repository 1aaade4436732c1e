#include "models/pulse/vad.h"

#include <string.h>

#include "models/nn/stage_loader.h"

void detector_load(Stage *detector, const PatchEncoder *encoder, const Loader *loader)
{
    stage_load(detector, loader, "detector", 1,
               PATCHES * encoder->patches.output.outputs + PROSODY_FEATURES, 1);
}

/* The VAD's input is the frame stage's, without the previous frame's patches. */
void detector_step(StageState *detector, const PatchEncoderState *encoder, EncoderFrame *frames)
{
    const int patches = detector->stage->input.inputs - PROSODY_FEATURES;
    detector->steps = encoder->frame.steps;
    for (int i = 0; i < detector->steps; i++) {
        const Cell *from = stage_input(&encoder->frame, i);
        Cell *token = stage_input(detector, i);
        memcpy(token, from, patches * sizeof *token);
        memcpy(token + patches, from + encoder->frame.stage->input.inputs - PROSODY_FEATURES,
               PROSODY_FEATURES * sizeof *token);
    }
    stage_step(detector);
    for (int i = 0; i < detector->steps; i++)
        frames[i].activity =
            frames[i].prosody.level > 0 ? 1 / (1 + expf(-stage_output(detector, i)->real)) : 0;
}

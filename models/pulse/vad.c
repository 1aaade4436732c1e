#include "models/pulse/vad.h"

#include <string.h>

#include "models/nn/stage_loader.h"

void detector_load(Stage *detector, const PatchEncoder *encoder, const Loader *loader)
{
    stage_load(detector, loader, "detector", 1,
               PATCHES * encoder->patches.output.outputs + PROSODY_FEATURES, 1);
}

/* The VAD's input is the frame stage's, without the previous frame's patches. */
float detector_step(StageState *detector, const PatchEncoderState *encoder)
{
    const int patches = detector->stage->input.inputs - PROSODY_FEATURES;
    const Cell *from = stage_input(&encoder->frame, 0);
    Cell *token = stage_input(detector, 0);
    memcpy(token, from, patches * sizeof *token);
    memcpy(token + patches, from + encoder->frame.stage->input.inputs - PROSODY_FEATURES,
           PROSODY_FEATURES * sizeof *token);
    stage_step(detector);
    return encoder->prosody.level > 0 ? 1 / (1 + expf(-stage_output(detector, 0)->real)) : 0;
}

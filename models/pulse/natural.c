#include "models/pulse/natural.h"

#include <string.h>

#include "models/nn/stage_loader.h"

void natural_decoder_load(NaturalDecoder *natural, const Loader *loader)
{
    staged_decoder_load(&natural->decoder, loader, NATURAL_CONTROLS);
    stage_load(&natural->treble, loader, "treble", FRAME_HOPS, HOP_GAINS, TREBLE_POINTS);
}

void guess_treble(StageState *treble, Hop hops[FRAME_HOPS])
{
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        memcpy(stage_input(treble, hop), hops[hop].controls, HOP_GAINS * sizeof(float));
    stage_step(treble);
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        memcpy(hops[hop].treble, stage_output(treble, hop), sizeof hops[hop].treble);
}

#include "models/pulse/natural.h"

#include <string.h>

#include "models/nn/stage_loader.h"

void natural_decoder_load(NaturalDecoder *natural, const Loader *loader)
{
    staged_decoder_load(&natural->decoder, loader, NATURAL_CONTROLS);
    stage_load(&natural->treble, loader, "treble", FRAME_HOPS, HOP_GAINS, TREBLE_POINTS);
}

void guess_treble(StageState *treble, Hop *hops, int frames)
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

#include "models/pulse/natural.h"

#include <sodium.h>
#include <string.h>

#include "models/nn/stage_loader.h"

static void check_origin(const Loader *loader, const uint8_t *model_hash)
{
    if (!checkpoint_is(loader->file, TYPE_NATURAL))
        error_describe(loader->error, "its family is %.64s, and should be " TYPE_NATURAL,
                       checkpoint_type(loader->file));
    char ours[2 * SHA256_SIZE + 1];
    sodium_bin2hex(ours, sizeof ours, model_hash, SHA256_SIZE);
    const char *theirs = load_text_option(loader, "model");
    if (strcmp(theirs, ours) != 0)
        error_describe(loader->error,
                       "it was trained for another model (%.8s, not %.8s); remove it, or train it "
                       "again with scripts/train --natural",
                       theirs, ours);
}

void natural_decoder_load(NaturalDecoder *natural, const Loader *loader,
                          const uint8_t model_hash[SHA256_SIZE])
{
    check_origin(loader, model_hash);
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

#include "models/voice/model.h"

#include "models/nn/stage_loader.h"

void voice_model_load(VoiceModel *model, const Loader *loader, const Checkpoint *codec,
                      const char *id)
{
    check_addition(loader, TYPE_VOICE, id);
    const Loader of_codec = {codec, codec->options, loader->engine, loader->precision,
                             loader->error};
    vocoder_load_codes(&model->codec, &pulse1_scheme, &of_codec);
    load_model_name(model->name, loader);
    lexicon_load(&model->lexicon, loader);
    letters_load(&model->letters, loader);
    stage_load(&model->backwards, loader, "backwards", TEXT_STEP, TOKEN_FEATURES, 0);
    stage_load(&model->forwards, loader, "forwards", TEXT_STEP, model->backwards.output.outputs,
               TOKEN_STATE + 1);
    stage_load(&model->hops, loader, "hops", FRAME_HOPS, HOP_FEATURES, HOP_TOKEN + 2);
    stage_load(&model->frames, loader, "frames", 1, FRAME_HOPS * HOP_TOKEN + PROSODY_FEATURES,
               OUTPUTS_PER_VALUE * VALUES);
    model->feedback = load_floats(loader, "feedback", VALUES, VALUES);
}

#include "models/voice/model.h"

#include "models/nn/stage_loader.h"
#include "models/pulse/builtin.h"
#include "models/weights/safetensors.h"

static void load_builtin_heads(VoiceModel *model, const Loader *base)
{
    Checkpoint file = {0};
    if (safetensors_read_builtin(&file, &builtin_model, base->error) == 0) {
        Loader loader = *base;
        loader.file = &file;
        loader.options = file.options;
        quantizer_load(&model->quantizer, &loader);
        heads_load(&model->heads, &loader);
    }
    checkpoint_close(&file);
    builtin_evict(&builtin_model);
}

void voice_model_load(VoiceModel *model, const Loader *loader)
{
    const PulseAddition voice = {.type = TYPE_VOICE, .recipe = "--voice"};
    pulse_check_addition(&voice, loader, builtin_model_sha256);
    load_builtin_heads(model, loader);
    load_model_name(model->name, loader);
    lexicon_load(&model->lexicon, loader);
    letters_load(&model->letters, loader);
    stage_load(&model->backwards, loader, "backwards", TEXT_STEP, TOKEN_FEATURES, 0);
    stage_load(&model->forwards, loader, "forwards", TEXT_STEP, model->backwards.output.outputs,
               TOKEN_STATE + 1);
    stage_load(&model->hops, loader, "hops", FRAME_HOPS, HOP_FEATURES, HOP_TOKEN + 2);
    stage_load(&model->frames, loader, "frames", 1, FRAME_HOPS * HOP_TOKEN + PROSODY_FEATURES,
               TARGETS);
    model->feedback = load_floats(loader, "feedback", VALUES, VALUES);
}

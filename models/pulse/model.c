#include "models/pulse/model.h"

#include <string.h>

static void load_name(PulseModel *model, const Loader *loader)
{
    const char *name = load_text_option(loader, "name");
    const size_t length = strlen(name);
    if (length == 0 || length > MAX_MODEL_NAME)
        error_describe(loader->error, "the model's name should be 1 to %d bytes", MAX_MODEL_NAME);
    else
        memcpy(model->name, name, length + 1);
}

void pulse_model_load(PulseModel *model, const Loader *loader, bool encoding, bool decoding)
{
    load_name(model, loader);
    quantizer_load(&model->quantizer, loader);
    heads_load(&model->heads, loader);
    if (encoding) {
        patch_encoder_load(&model->encoder, loader);
        detector_load(&model->detector, &model->encoder, loader);
    }
    if (decoding) {
        staged_decoder_load(&model->decoder, loader, HOP_GAINS);
        model->noise = load_floats(loader, "noise", NOISE_LENGTH, 1);
    }
}

#include "models/pulse/model.h"

#include <stdio.h>
#include <string.h>

#include "models/pulse/builtin.h"

void load_model_name(char to[MAX_MODEL_NAME + 1], const Loader *loader)
{
    const char *name = load_text_option(loader, "name");
    const size_t length = strlen(name);
    if (length == 0 || length > MAX_MODEL_NAME)
        error_describe(loader->error, "the model's name should be 1 to %d bytes", MAX_MODEL_NAME);
    else
        memcpy(to, name, length + 1);
}

void pulse_model_load(PulseModel *model, const Loader *loader, PulseParts parts)
{
    load_model_name(model->name, loader);
    quantizer_load(&model->quantizer, loader);
    heads_load(&model->heads, loader);
    if (parts.encoder) {
        patch_encoder_load(&model->encoder, loader);
        if (!parts.denoiser)
            patch_encoder_load_frame(&model->encoder, loader, "encoder.frame");
        detector_load(&model->detector, &model->encoder, loader);
    }
    if (parts.reference_decoder) {
        staged_decoder_load(&model->decoder, loader, HOP_GAINS);
        model->noise = load_floats(loader, "noise", NOISE_LENGTH, 1);
    }
}

static void load_natural_decoder(PulseModel *model, const Loader *loader)
{
    natural_decoder_load(&model->natural, loader);
}

static void load_denoiser(PulseModel *model, const Loader *loader)
{
    guide_load(&model->guide, loader);
    patch_encoder_load_frame(&model->encoder, loader, "frame");
}

const PulseAddition pulse_natural_decoder = {"natural.safetensors", TYPE_NATURAL, "--natural",
                                             &builtin_natural, load_natural_decoder};
const PulseAddition pulse_denoiser = {"denoiser.safetensors", TYPE_DENOISER, "--denoiser",
                                      &builtin_denoiser, load_denoiser};

void pulse_check_addition(const PulseAddition *addition, const Loader *loader,
                          const uint8_t model_hash[SHA256_SIZE])
{
    if (!checkpoint_is(loader->file, addition->type))
        error_describe(loader->error, "its family is %.64s, and should be %s",
                       checkpoint_type(loader->file), addition->type);
    char ours[2 * SHA256_SIZE + 1];
    for (int i = 0; i < SHA256_SIZE; i++)
        snprintf(ours + 2 * i, 3, "%02x", model_hash[i]);
    const char *theirs = load_text_option(loader, "model");
    if (strcmp(theirs, ours) != 0)
        error_describe(loader->error,
                       "it was trained for another model (%.8s, not %.8s); remove it, or train it "
                       "again with scripts/train %s",
                       theirs, ours, addition->recipe);
}

void pulse_model_add(PulseModel *model, const PulseAddition *addition, const Loader *loader,
                     const uint8_t model_hash[SHA256_SIZE])
{
    pulse_check_addition(addition, loader, model_hash);
    addition->load(model, loader);
}

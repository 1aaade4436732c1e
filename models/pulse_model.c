#include "models/pulse_model.h"

#include <string.h>

#define FAMILY "speechd-pulse-1"

static void load_identity(PulseModel *model, const Loader *loader)
{
    const char *family = safetensors_metadata(loader->file, "family");
    if (!family || strcmp(family, FAMILY) != 0)
        error_describe(loader->error, "the model's family is %s, and this version runs " FAMILY,
                       family ? family : "not stated");
    const char *name = load_text_option(loader, "name");
    const size_t length = strlen(name);
    if (length == 0 || length > MAX_MODEL_NAME)
        error_describe(loader->error, "the model's name should be 1 to %d bytes", MAX_MODEL_NAME);
    else
        memcpy(model->name, name, length + 1);
}

int pulse_model_load(PulseModel *model, const uint8_t *bytes, size_t size, CpuLevel cpu,
                     Precision precision, Error *error)
{
    *model = (PulseModel){0};
    kernels_init(&model->kernels, cpu);
    Safetensors file;
    if (safetensors_open(&file, bytes, size, error) < 0)
        return -1;
    arena_reserve(&model->arena, precision == PRECISION_F32 ? 4 * size : size + size / 4);
    const Loader loader = {&file, &model->kernels, &model->arena, precision, error};
    load_identity(model, &loader);
    quantizer_load(&model->quantizer, &loader);
    patch_encoder_load(&model->encoder, &loader);
    staged_decoder_load(&model->decoder, &loader);
    heads_load(&model->heads, &loader);
    detector_load(&model->detector, &model->encoder, &loader);
    model->noise = load_floats(&loader, "noise", NOISE_LENGTH, 1);
    safetensors_close(&file);
    return loader_failed(&loader) ? -1 : 0;
}

void pulse_model_release(PulseModel *model)
{
    arena_release(&model->arena);
}

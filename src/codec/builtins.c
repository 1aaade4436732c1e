#include "src/codec/builtins.h"

#include <string.h>

#include "src/codec/family.h"

EMBED_FILE(builtin1_model, "models/builtin/model.safetensors");
EMBED_FILE(builtin1_natural, "models/builtin/natural.safetensors");
EMBED_FILE(builtin1_denoiser, "models/builtin/denoiser.safetensors");
EMBED_FILE(builtin2_model, "models/builtin-2/model.safetensors");
EMBED_FILE(builtin2_encoder, "models/builtin-2/encoder.safetensors");
EMBED_FILE(builtin2_natural, "models/builtin-2/natural.safetensors");
EMBED_FILE(builtin2_denoiser, "models/builtin-2/denoiser.safetensors");

const Builtin builtins[BUILTINS] = {
    {"builtin-1",
     "1f9aec1f634aa7a59004ef8f1aa9a71c9d2403bc26491b7421dc71530335a5a1",
     &pulse1_family,
     {[FILE_MODEL] = EMBEDDED(builtin1_model),
      [FILE_NATURAL] = EMBEDDED(builtin1_natural),
      [FILE_DENOISER] = EMBEDDED(builtin1_denoiser)}},
    {"builtin-2",
     "8503cfa2e635e3ae7a3640fe08f30ebccc66d5acd8fcc80bbd1d946be80b5572",
     &pulse2_family,
     {[FILE_MODEL] = EMBEDDED(builtin2_model),
      [FILE_ENCODER] = EMBEDDED(builtin2_encoder),
      [FILE_NATURAL] = EMBEDDED(builtin2_natural),
      [FILE_DENOISER] = EMBEDDED(builtin2_denoiser)}},
};

const Builtin *builtin_named(const char *name)
{
    for (const Builtin *builtin = builtins; builtin < builtins + BUILTINS; builtin++)
        if (strcmp(builtin->name, name) == 0)
            return builtin;
    return NULL;
}

#include "src/codec/builtins.h"

#include <string.h>

#include "src/codec/family.h"

/* A build leaves weights out by defining these as 0. */
#ifndef WITH_BUILTIN_1
#define WITH_BUILTIN_1 1
#define WITH_BUILTIN_2 1
#define WITH_DENOISERS 1
#endif

#if WITH_BUILTIN_1
EMBED_FILE(speechcodec__builtin1_model, "models/builtin/model.safetensors");
EMBED_FILE(speechcodec__builtin1_natural, "models/builtin/natural.safetensors");
#endif
#if WITH_BUILTIN_1 && WITH_DENOISERS
EMBED_FILE(speechcodec__builtin1_denoiser, "models/builtin/denoiser.safetensors");
#endif
#if WITH_BUILTIN_2
EMBED_FILE(speechcodec__builtin2_model, "models/builtin-2/model.safetensors");
EMBED_FILE(speechcodec__builtin2_natural, "models/builtin-2/natural.safetensors");
#endif
#if WITH_BUILTIN_2 && WITH_ENCODER
EMBED_FILE(speechcodec__builtin2_encoder, "models/builtin-2/encoder.safetensors");
#endif
#if WITH_BUILTIN_2 && WITH_DENOISERS
EMBED_FILE(speechcodec__builtin2_denoiser, "models/builtin-2/denoiser.safetensors");
#endif

#if WITH_ENCODER
EMBED_FILE(speechcodec__music_weights, "models/builtin/music.safetensors");
const Embedded builtin_classifier = EMBEDDED(speechcodec__music_weights);
#else
const Embedded builtin_classifier;
#endif

const Builtin builtins[BUILTINS] = {
    {
        "builtin-1",
        "1f9aec1f634aa7a59004ef8f1aa9a71c9d2403bc26491b7421dc71530335a5a1",
        .family = &pulse1_family,
#if WITH_BUILTIN_1
        .files[FILE_MODEL] = EMBEDDED(speechcodec__builtin1_model),
        .files[FILE_NATURAL] = EMBEDDED(speechcodec__builtin1_natural),
#endif
#if WITH_BUILTIN_1 && WITH_DENOISERS
        .files[FILE_DENOISER] = EMBEDDED(speechcodec__builtin1_denoiser),
#endif
    },
    {
        "builtin-2",
        "5e43b6116485a51e410ec00e5e725dc19dbacd2df833a42b28f8be5437ce661a",
        .family = &pulse2_family,
#if WITH_BUILTIN_2
        .files[FILE_MODEL] = EMBEDDED(speechcodec__builtin2_model),
        .files[FILE_NATURAL] = EMBEDDED(speechcodec__builtin2_natural),
#endif
#if WITH_BUILTIN_2 && WITH_ENCODER
        .files[FILE_ENCODER] = EMBEDDED(speechcodec__builtin2_encoder),
#endif
#if WITH_BUILTIN_2 && WITH_DENOISERS
        .files[FILE_DENOISER] = EMBEDDED(speechcodec__builtin2_denoiser),
#endif
    },
};

const Builtin *builtin_named(const char *name)
{
    for (const Builtin *builtin = builtins; builtin < builtins + BUILTINS; builtin++)
        if (strcmp(builtin->name, name) == 0)
            return builtin;
    return NULL;
}

/* Opens models by name, with the kernels, precision and threads that the settings ask for. */
#ifndef STORE_OPENING_H
#define STORE_OPENING_H

#include "models/nn/loader.h"
#include "src/store/store.h"

/* `flags` are added to the settings' flags for speechcodec_model_open(). */
int open_codec(SpeechcodecModel **model, const Settings *settings, const char *name, unsigned flags,
               Error *error);
/* The flag for codec.denoise. Its "auto" follows `preferred`, with the built-in model alone. */
unsigned denoise_model_flags(const Settings *settings, bool preferred);
/* Opens codec.model for its speech detector, or the built-in model if that has none. */
int open_detector(SpeechcodecModel **detector, const Settings *settings, Error *error);

/* Checks codec.codebooks against the model's minimum, which is known only once it is open. */
int check_codebooks(const Settings *settings, const SpeechcodecModel *model, Error *error);

EngineOptions engine_options(const Settings *settings);

/* Builds networks from a checkpoint. `folder` holds its other files. Failures go to the loader. */
typedef void (*NetworkBuilder)(void *context, const Loader *loader, const char *folder);

typedef struct {
    const char *name;
    Precision automatic;
    NetworkBuilder build;
    void *context;
} ModelRequest;

/* `engine` starts as all zeros. Release it even on failure. */
int open_networks(Engine *engine, const Settings *settings, ModelRequest request, Error *error);

/* For builders: refuses a checkpoint of neither type. `wanted` describes them for the message. */
bool expect_type(const Loader *loader, const char *type, const char *other, const char *wanted);

#endif

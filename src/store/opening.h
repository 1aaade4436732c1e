/* Opens models by name, with the kernels, precision and threads that the settings ask for. */
#ifndef STORE_OPENING_H
#define STORE_OPENING_H

#include "models/nn/loader.h"
#include "src/codec/builtins.h"
#include "src/store/store.h"

ModelKind kind_of_model(const char *name);
/* Returns NULL if `name` is not a built-in model's. */
const Builtin *find_builtin(const char *name);
bool is_builtin(const char *name);

int open_codec(SpeechcodecModel **model, const Settings *settings, const char *name, Error *error);
/* Opens codec.model for its speech detector, or builtin-1 if it has none or is the default. */
int open_detector(SpeechcodecModel **detector, const Settings *settings, Error *error);

/* The codecs that one job uses, each opened when it is first asked for. Zero the last member. */
typedef struct {
    const Settings *settings;
    const SpeechcodecModel *shared; /* open already, and codec.model unless that is built in */
    Error *error;
    SpeechcodecModel *opened[3]; /* a built-in one, codec.model and a published one */
} Codecs;

/* `name` is codec.model, or a built-in or published model's. Returns NULL on failure. */
const SpeechcodecModel *codecs_get(Codecs *codecs, const char *name);
/* A SpeechcodecFind: the codec that a stream which names `name` is most likely made by. */
const SpeechcodecModel *codecs_find(void *codecs, const char *name);
void codecs_close(Codecs *codecs);

bool is_same_model(const SpeechcodecModel *one, const SpeechcodecModel *other);
bool is_builtin_model(const SpeechcodecModel *model);

/* codec.denoise as an encoder's flags. Its "auto" follows `preferred`, for built-in models alone.
 */
unsigned encoder_flags(const Settings *settings, bool preferred);
/*
 * Loads the encoder, the decoder or both, as the settings choose them. A server so finds a fault
 * when it starts, and forked workers share the weights.
 */
int preload_codec(const SpeechcodecModel *model, const Settings *settings, bool encoder,
                  bool decoder, Error *error);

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

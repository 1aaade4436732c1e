/* A model's tensors by name, and its options, whatever kind of file they came from. */
#ifndef WEIGHTS_CHECKPOINT_H
#define WEIGHTS_CHECKPOINT_H

#include "models/base/arena.h"
#include "models/base/mapping.h"
#include "models/weights/tensor.h"

/* The values of "model_type" in config.json, and of "family" in our own files' metadata. */
#define TYPE_PULSE1 "speechd-pulse-1"
#define TYPE_PULSE2 "speechd-pulse-2"
#define TYPE_ENCODER "speechd-encoder-1"
#define TYPE_NATURAL "speechd-natural-1"
#define TYPE_DENOISER "speechd-denoiser-1"
#define TYPE_VOICE "speechd-voice-1"
#define TYPE_MOSS_CODEC "moss-audio-tokenizer"
#define TYPE_MOSS_TTS "moss_tts_nano"
#define TYPE_LFM2 "lfm2"
#define TYPE_LLAMA "llama"
#define TYPE_WHISPER "whisper"
/* Bundles that hold only part of such a model, or a network that has no published form. */
#define TYPE_DECODER_BUNDLE "decoder bundle"
#define TYPE_HEADS_BUNDLE "embed/sample bundle"
#define TYPE_PATCH_BUNDLE "patch encoder bundle"

#define VOICE_FILE "voice.safetensors"
#define BUNDLE_GRAPH "model.mil"
#define TORCH_ARCHIVE "pytorch_model.bin"

/* Starts as all zeros. Call checkpoint_close() whether or not filling it succeeds. */
typedef struct {
    struct json_t *options;
    /* Maps a name to an index into `tensors`, or to a message that says why it is unusable. */
    struct json_t *index;
    Tensor *tensors;
    size_t count, capacity;
    size_t size;  /* of the weights' file */
    Mapping file; /* unless the weights were already in memory */
    Arena arena;  /* for tensors that had to be converted or computed */
} Checkpoint;

/* Reads config.json, if the folder has one with a model type. */
int checkpoint_read_config(Checkpoint *checkpoint, const char *folder, Error *error);
void checkpoint_close(Checkpoint *checkpoint);

/* One of the TYPE texts, or whatever else the model calls itself. */
const char *checkpoint_type(const Checkpoint *checkpoint);
bool checkpoint_is(const Checkpoint *checkpoint, const char *type);

bool checkpoint_has(const Checkpoint *checkpoint, const char *name);
/* The tensor lies wholly inside its file. */
int checkpoint_find(const Checkpoint *checkpoint, const char *name, Tensor *tensor, Error *error);

/* For the readers. A tensor with a `problem` is refused only if a network asks for it. */
int checkpoint_add(Checkpoint *checkpoint, const char *name, const Tensor *tensor,
                   const Error *problem, Error *error);

#endif

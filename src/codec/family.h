/* What a family of models offers. The rest of the library calls nothing else of it. */
#ifndef CODEC_FAMILY_H
#define CODEC_FAMILY_H

#include <stdatomic.h>

#include "dsp/range_coder.h"
#include "models/vocoder/model.h"
#include "src/codec/builtins.h"
#include "src/codec/speechcodec.h"

#ifndef WITH_ENCODER
#define WITH_ENCODER 1
#endif

enum { PROPERTIES = SPEECHCODEC_SPEECH_ONLY + 1 };

/* What a model loads on first use. A family has only some of these. */
typedef enum {
    PART_ID,
    PART_CODES,   /* the tables and heads that define them */
    PART_PATCHES, /* what the two encoders share */
    PART_ENCODER,
    PART_DENOISER,
    PART_REFERENCE,
    PART_NATURAL,
    PARTS
} Part;

/*
 * A family's encoder, decoder and compressor each start with one of these, whose `model` and
 * `flags` are set. Arguments are validated before the family's methods get them.
 */
typedef struct {
    const SpeechcodecModel *model;
    Arena arena;
    unsigned flags;
    bool finished;
} Coder;

struct SpeechcodecEncoder {
    Coder coder;
    float activity;         /* of the latest frame */
    const float *embedding; /* likewise */
};

struct SpeechcodecDecoder {
    Coder coder;
    int bandwidth;          /* of the source; 0 if it is not known */
    const float *embedding; /* in place of the next frame's digits, or NULL */
};

struct SpeechcodecCompressor {
    Coder coder;
};

typedef struct {
    size_t size; /* 0 if the family has no such coder */
    /* Loads the parts that it needs, and returns a SpeechcodecError. */
    int (*init)(void *coder);
    void (*release)(void *coder); /* may be NULL */
} CoderType;

typedef struct Family {
    const char *type; /* in the metadata or in config.json */
    const char *name; /* of its only model; NULL if each model stores its own */
    int properties[PROPERTIES];
    bool has_workers;   /* its products are large enough to share between threads */
    bool has_reference; /* a decoder that is not the natural one */
    bool long_blocks;   /* every release that has it reads blocks of over 64 frames */
    int level_code;     /* its low bits are the level, if the family has a scheme */
    WeightFile encoder_file;
    const Scheme *scheme;

    size_t networks_size;
    void (*load)(void *networks, const SpeechcodecModel *model, Part part, const Loader *loader);

    CoderType encoder, decoder, compressor;
    int (*encode)(SpeechcodecEncoder *encoder, const float *samples, size_t count, uint16_t *codes,
                  int codebooks);
    int (*finish_encoding)(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks);
    int (*decode)(SpeechcodecDecoder *decoder, const uint16_t *codes, int codebooks,
                  float *samples);
    int (*finish_decoding)(SpeechcodecDecoder *decoder, float *samples); /* may be NULL */
    void (*compress)(SpeechcodecCompressor *compressor, RangeEncoder *out, const uint16_t *codes,
                     int frames, int codebooks);
    /* Returns the number of frames recovered. */
    int (*decompress)(SpeechcodecCompressor *compressor, RangeDecoder *in, uint16_t *codes,
                      int frames, int codebooks);
} Family;

extern const Family pulse1_family, pulse2_family, moss_family;

struct SpeechcodecModel {
    const Family *family;
    char name[MAX_MODEL_NAME + 1];
    int properties[PROPERTIES];
    unsigned flags;
    EngineOptions options;
    SpeechcodecModel *root; /* the one that the caller opened, which owns `builtins` */
    SpeechcodecModel *builtins[BUILTINS]; /* with the same flags */

    atomic_int results[PARTS]; /* 1 once a part is loaded, or a SpeechcodecError */
    atomic_bool loading;       /* a lock on the rest. What is loaded never changes again */
    struct ModelFiles *files;
    Engine engine;
    void *networks;
    uint8_t hash[SPEECHCODEC_HASH_SIZE];
    char id[2 * SPEECHCODEC_HASH_SIZE + 1]; /* the same in hexadecimal */
    Error error;
};

/* Loads a part, unless some thread has. Returns a SpeechcodecError. */
int model_load(const SpeechcodecModel *model, Part part);

#endif

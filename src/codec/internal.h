/* What the library's files share. */
#ifndef CODEC_INTERNAL_H
#define CODEC_INTERNAL_H

#include "dsp/kernels/pipeline.h"
#include "models/moss/codec.h"
#include "models/pulse/model.h"
#include "src/codec/speechcodec.h"

/* Float audio may pass full scale. Beyond this it is clipped, so that no power overflows. */
#define SAMPLE_LIMIT 8.0f

enum { PROPERTIES = SPEECHCODEC_KERNELS + 1 };

_Static_assert(+MOSS_CODEBOOKS == +CODEBOOKS && +MOSS_CODEBOOK_SIZE == +CODEBOOK_SIZE,
               "the library checks every family's codes against the same limits");

/*
 * Each family's encoder and decoder embed one of these two as their first member. Arguments are
 * validated before a family's methods get them.
 */
struct SpeechcodecEncoder {
    const SpeechcodecModel *model;
    Arena arena;
    unsigned flags;
    float activity;         /* negative if the detector is off */
    const float *embedding; /* of the latest frame; NULL if the family has none */
    bool finished;
};

struct SpeechcodecDecoder {
    const SpeechcodecModel *model;
    const struct DecoderMethods *methods;
    Arena arena;
    unsigned flags;
    int bandwidth; /* of the source; 0 if it is not known */
    bool finished;
};

/* `init` gets a zeroed struct, and fails only for lack of memory. `release` may be NULL. */
typedef struct {
    size_t size;
    bool (*init)(SpeechcodecEncoder *encoder);
    void (*release)(SpeechcodecEncoder *encoder);
    int (*encode)(SpeechcodecEncoder *encoder, const float *samples, size_t count, uint16_t *codes,
                  int codebooks);
    int (*finish)(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks);
} EncoderMethods;

typedef struct DecoderMethods {
    size_t size;
    bool (*init)(SpeechcodecDecoder *decoder);
    void (*release)(SpeechcodecDecoder *decoder);
    int (*decode)(SpeechcodecDecoder *decoder, const uint16_t *codes, int codebooks,
                  float *samples);
    int (*finish)(SpeechcodecDecoder *decoder, float *samples); /* NULL if nothing is held back */
} DecoderMethods;

extern const EncoderMethods pulse_encoder_methods, moss_encoder_methods;
extern const DecoderMethods pulse_decoder_methods, moss_decoder_methods;

struct SpeechcodecModel {
    Engine engine;
    const char *name;
    int properties[PROPERTIES];
    const EncoderMethods *encoder; /* each is NULL if its networks were left out */
    const DecoderMethods *decoder, *natural_decoder;
    bool denoises;
    bool may_use_thread; /* for each stream of a family whose engine has no workers */
    union {
        PulseModel pulse;
        MossCodec moss;
    };
    uint8_t hash[SPEECHCODEC_HASH_SIZE];
};

static inline CpuLevel cpu_of(const SpeechcodecModel *model)
{
    return (CpuLevel)(model->properties[SPEECHCODEC_KERNELS] - SPEECHCODEC_CPU_C);
}

static inline PipelineMode pipeline_mode(const SpeechcodecModel *model, unsigned flags)
{
    return !(flags & SPEECHCODEC_BATCH) ? PIPELINE_AT_ONCE
           : model->may_use_thread      ? PIPELINE_THREADED
                                        : PIPELINE_BATCHED;
}

/* The most frames that a stream with these flags holds back for its batches. */
static inline int batch_delay(unsigned flags)
{
    return flags & SPEECHCODEC_BATCH ? PIPELINE_SLOTS : 0;
}

static inline float limit_sample(float x)
{
    return x > SAMPLE_LIMIT ? SAMPLE_LIMIT : x < -SAMPLE_LIMIT ? -SAMPLE_LIMIT : x;
}

static inline bool valid_codebooks(const SpeechcodecModel *model, int codebooks)
{
    return codebooks >= model->properties[SPEECHCODEC_FEWEST_CODEBOOKS] && codebooks <= CODEBOOKS;
}

static inline bool valid_codes(const uint16_t *codes, int count)
{
    for (int i = 0; i < count; i++)
        if (codes[i] >= CODEBOOK_SIZE)
            return false;
    return true;
}

/* Each frame is lost, or has at least `fewest` codes. */
static inline bool valid_frames(const SpeechcodecFrame *frames, size_t count, int fewest)
{
    for (size_t i = 0; frames && i < count; i++) {
        const int codebooks = frames[i].codebooks;
        if (codebooks && (codebooks < fewest || codebooks > CODEBOOKS || frames[i].bandwidth < 0 ||
                          !valid_codes(frames[i].codes, codebooks)))
            return false;
    }
    return frames || count == 0;
}

/* In seconds. */
static inline double frame_duration(const SpeechcodecModel *model)
{
    return (double)model->properties[SPEECHCODEC_FRAME_SAMPLES] /
           model->properties[SPEECHCODEC_RATE];
}

/* Whether `length` samples fit frames that cover `covered`, with at most the last one to spare. */
static inline bool ends_in_last_frame(const SpeechcodecModel *model, int64_t length,
                                      int64_t covered, int rate)
{
    return length <= covered &&
           covered - length <= speechcodec_frames_to_samples(model, 1, rate) + 1;
}

#endif

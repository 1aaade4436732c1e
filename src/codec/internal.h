/* What the library's files share. */
#ifndef CODEC_INTERNAL_H
#define CODEC_INTERNAL_H

#include "dsp/kernels/pipeline.h"
#include "dsp/vocoder/treble.h"
#include "src/codec/family.h"

/* Float audio may pass full scale. Beyond this it is clipped, so that no power overflows. */
#define SAMPLE_LIMIT 8.0f

/* More frames than a decoder lags by, with SPEECHCODEC_BATCH. */
enum { MOST_DECODER_LAG = PIPELINE_SLOTS + 8 };

#define OPUS_WARNING                                                                               \
    "holds music as Opus, which this program does not decode; those stretches will sound wrong"

/* Opens the oldest built-in model that this build has, or with none a model that only finds others.
 */
int model_open_any(SpeechcodecModel **model);
bool model_has_id(const SpeechcodecModel *model, const uint8_t *id, size_t size);

/*
 * Ends a PCM decoder's stream a frame at a time, into room for two. Returns the
 * number of samples, and sets `*more` until the last call.
 */
int pcm_decoder_drain(SpeechcodecPcmDecoder *pcm, float *samples, bool *more);
/* Decodes one valid frame, into room for two. */
int pcm_decoder_step(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frame, float *samples);

/* The library keeps flags without their marks, so that `&` tests one flag. */
static inline unsigned unmarked(unsigned flags)
{
    return flags & ~(SPEECHCODEC_FOR_MODEL | SPEECHCODEC_FOR_ENCODER | SPEECHCODEC_FOR_DECODER |
                     SPEECHCODEC_FOR_CODER);
}

static inline bool valid_decoder_flags(unsigned flags)
{
    const unsigned sound = unmarked(flags) & SPEECHCODEC_REFERENCE
                               ? SPEECHCODEC_REFERENCE
                               : SPEECHCODEC_NATURAL | SPEECHCODEC_FULL_BAND;
    return !(flags & ~(SPEECHCODEC_CONCEAL_REPEAT | SPEECHCODEC_BATCH | sound));
}

/* Whether a decoder with these flags is the natural one. */
static inline bool plays_natural(const SpeechcodecModel *model, unsigned flags)
{
    return model->properties[SPEECHCODEC_HAS_NATURAL] &&
           !(flags & SPEECHCODEC_REFERENCE && model->family->has_reference);
}

static inline CpuLevel cpu_of(const SpeechcodecModel *model)
{
    return model->options.cpu;
}

/* The most frames that a stream with these flags holds back for its batches. */
static inline int batch_delay(unsigned flags)
{
    return unmarked(flags) & SPEECHCODEC_BATCH ? PIPELINE_SLOTS : 0;
}

static inline float limit_sample(float x)
{
    return x > SAMPLE_LIMIT ? SAMPLE_LIMIT : x < -SAMPLE_LIMIT ? -SAMPLE_LIMIT : x;
}

static inline bool all_finite(const float *samples, size_t count)
{
    int finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(samples[i]) < INFINITY;
    return finite;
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

static inline bool valid_extras(const SpeechcodecExtras *extras, int fewest)
{
    return (extras->opus || !extras->opus_size) && extras->opus_size <= SPEECHCODEC_MAX_OPUS_SIZE &&
           extras->balance >= -SPEECHCODEC_FULL_BALANCE &&
           extras->balance <= SPEECHCODEC_FULL_BALANCE && valid_frames(&extras->right, 1, fewest);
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

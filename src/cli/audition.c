/* A first trial of a fetched codec, since its weights may never have run on this engine. */
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <unistd.h>

#include "dsp/vocoder/grid.h"
#include "src/base/descriptor.h"
#include "src/base/embedded.h"
#include "src/cli/commands.h"
#include "src/formats/coded/encoding.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/picture/sonogram.h"
#include "src/store/opening.h"

#define LEAST_RESEMBLANCE 0.6
#define POWER_FLOOR 1e-8f

enum { BAND_ROWS = 8, BANDS = FFT_SIZE / 4 / BAND_ROWS };

EMBED_FILE(demo_clip, "examples/speech.flac");

typedef struct {
    Sonogram *before, *after;
    Encoding *encoding;
    SpeechcodecDecoder *decoder;
    Converter *converter;
    float *decoded;
} Audition;

static int decode(void *context, const uint16_t *codes, float activity)
{
    (void)activity;
    Audition *audition = context;
    const int count =
        speechcodec_decode(audition->decoder, codes, SPEECHCODEC_MAX_CODEBOOKS, audition->decoded);
    return count < 0 ? -1 : converter_push(audition->converter, audition->decoded, count);
}

/* The clip is mono at SPEECH_RATE. */
static int play_clip(Audition *audition, Error *error)
{
    const int spool = open_spool(error);
    const bool written = spool >= 0 && write_all(spool, demo_clip, EMBEDDED_SIZE(demo_clip)) == 0 &&
                         lseek(spool, 0, SEEK_SET) == 0;
    SNDFILE *clip = written ? sf_open_fd(spool, SFM_READ, &(SF_INFO){0}, SF_FALSE) : NULL;
    float samples[AUDIO_PIECE];
    for (sf_count_t got; clip && (got = sf_read_float(clip, samples, AUDIO_PIECE)) > 0;) {
        sonogram_push(audition->before, samples, got);
        encoding_push(audition->encoding, samples, got);
    }
    if (clip)
        sf_close(clip);
    if (spool >= 0)
        close(spool);
    return clip ? 0 : FAIL(error, "cannot unpack the demo clip");
}

static double band_level(const Sonogram *sonogram, int64_t hop, int band)
{
    float power = POWER_FLOOR;
    for (int row = band * BAND_ROWS; row < (band + 1) * BAND_ROWS; row++)
        power += sonogram_power(sonogram, hop, row);
    return logf(power);
}

/* The mean correlation between the two sonograms' envelopes, over the bands up to 4 kHz. */
static double resemblance(const Sonogram *before, const Sonogram *after)
{
    const double count = (double)after->hops;
    double total = 0;
    for (int band = 0; band < BANDS; band++) {
        double x = 0, y = 0, xx = 0, yy = 0, xy = 0;
        for (int64_t hop = 0; hop < after->hops; hop++) {
            const double a = band_level(before, hop, band), b = band_level(after, hop, band);
            x += a;
            y += b;
            xx += a * a;
            yy += b * b;
            xy += a * b;
        }
        total += (count * xy - x * y) / sqrt(fmax((count * xx - x * x) * (count * yy - y * y), 1));
    }
    return total / BANDS;
}

static void report(double score)
{
    if (score >= LEAST_RESEMBLANCE)
        log_note("the demo clip comes through this codec, and resembles the original (%.2f of 1)",
                 score);
    else
        log_warning("the demo clip comes through this codec, but does not resemble the original "
                    "(%.2f of 1); "
                    "do not trust it with recordings",
                    score);
}

int audition_codec(const Settings *settings, const char *folder, Error *error)
{
    const AudioFormat clip = {SPEECH_RATE, 1};
    SpeechcodecModel *model;
    if (open_codec(&model, settings, folder, SPEECHCODEC_NO_HASH, error) < 0)
        return -1;
    Audition audition = {.before = sonogram_create(SPEECH_RATE),
                         .after = sonogram_create(SPEECH_RATE),
                         .decoded = calloc(frame_values(model), sizeof(float))};
    audition.encoding = encoding_create(model, 0, clip, decode, &audition);
    audition.converter = converter_create(codec_format(model), clip, sonogram_push, audition.after);
    if (!audition.before || !audition.after || !audition.decoded || !audition.encoding ||
        !audition.converter || speechcodec_decoder_create(&audition.decoder, model, 0) < 0)
        error_describe(error, "out of memory");
    else if (play_clip(&audition, error) == 0)
        report(resemblance(audition.before, audition.after));
    speechcodec_decoder_destroy(audition.decoder);
    converter_destroy(audition.converter);
    encoding_destroy(audition.encoding);
    free(audition.decoded);
    sonogram_destroy(audition.before);
    sonogram_destroy(audition.after);
    speechcodec_model_close(model);
    return error_is_set(error) ? -1 : 0;
}

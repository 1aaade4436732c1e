/* speechd --fetch. The download itself is in src/store/download.c. */
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <sys/wait.h>

#include "dsp/vocoder/grid.h"
#include "models/base/embedded.h"
#include "src/base/child.h"
#include "src/cli/commands.h"
#include "src/formats/audio/sndfile_io.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/picture/sonogram.h"
#include "src/store/download.h"
#include "src/store/opening.h"

/* A first trial of a fetched codec, since its weights may never have run on this engine. */

#define LEAST_RESEMBLANCE 0.6
#define POWER_FLOOR 1e-8f

enum { BAND_ROWS = 8, BANDS = FFT_SIZE / 4 / BAND_ROWS };

EMBED_FILE(demo_clip, "examples/speech.flac");

typedef struct {
    Sonogram *before, *after;
    SpeechcodecPcmEncoder *encoder;
    SpeechcodecPcmDecoder *decoder;
} Audition;

static int decode(void *context, const SpeechcodecFrame *frame)
{
    Audition *audition = context;
    float samples[3 * FRAME];
    const int count = speechcodec_pcm_decode_float(audition->decoder, frame, 1, samples, 3 * FRAME);
    return count < 0 ? -1 : sonogram_push(audition->after, samples, count);
}

/* The clip is mono at SPEECH_RATE. */
static int play_clip(Audition *audition, Error *error)
{
    FilePart part = {.size = (sf_count_t)EMBEDDED_SIZE(demo_clip),
                     .bytes = (const uint8_t *)demo_clip};
    SNDFILE *clip = part_open(&part, &(SF_INFO){0}, NULL);
    if (!clip)
        return FAIL(error, "cannot unpack the demo clip");
    float samples[AUDIO_PIECE];
    for (sf_count_t got; (got = sf_read_float(clip, samples, AUDIO_PIECE)) > 0;) {
        sonogram_push(audition->before, samples, got);
        encode_piece(audition->encoder, samples, got, decode, audition);
    }
    sf_close(clip);
    return 0;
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

/* Codes the demo clip with the codec in `folder`, and says whether the result resembles it. */
static int audition_codec(const Settings *settings, const char *folder, Error *error)
{
    SpeechcodecModel *model;
    if (open_codec(&model, settings, folder, error) < 0)
        return -1;
    Audition audition = {.before = sonogram_create(SPEECH_RATE),
                         .after = sonogram_create(SPEECH_RATE)};
    if (!audition.before || !audition.after)
        error_describe(error, "out of memory");
    check_encoder(speechcodec_pcm_encoder_create(&audition.encoder, model, SPEECH_RATE, 1, 0),
                  model, error);
    check_decoder(speechcodec_pcm_decoder_create(&audition.decoder, model, SPEECH_RATE, 1, 0),
                  model, error);
    if (!error_is_set(error) && play_clip(&audition, error) == 0)
        report(resemblance(audition.before, audition.after));
    speechcodec_pcm_decoder_destroy(audition.decoder);
    speechcodec_pcm_encoder_destroy(audition.encoder);
    sonogram_destroy(audition.before);
    sonogram_destroy(audition.after);
    speechcodec_model_close(model);
    return error_is_set(error) ? -1 : 0;
}

/* The command. */

static int refuse_name(const char *name, Error *error)
{
    const char *meant = catalogue_suggest(name);
    error_blame(error, FAULT_CALL);
    return meant ? FAIL(error, "there is no model %s; did you mean %s?", name, meant)
                 : FAIL(error, "there is no model %s; speechd --list-models names them", name);
}

static bool is_revision(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return *text && *text != '.' && strlen(text) < MAX_REVISION && !text[strspn(text, allowed)];
}

static int download(Path *installed, const Settings *settings, const char *name,
                    const char *revision, Error *error)
{
    Helper helper;
    if (helper_prepare(&helper, sizeof(SharedFetch), error) < 0)
        return -1;
    SharedFetch *shared = helper.shared;
    shared->settings = *settings;
    snprintf(shared->name, sizeof shared->name, "%s", name);
    snprintf(shared->revision, sizeof shared->revision, "%s", revision);
    if (helper_start(&helper, FETCH_HELPER, error) == 0) {
        waitid(P_PID, helper.child, &(siginfo_t){0}, WEXITED | WNOWAIT);
        *installed = shared->installed;
        *error = shared->failure;
        helper_explain_end(&helper, FETCH_HELPER, error);
        if (!child_finish(helper.child, 0))
            error_describe(error, FETCH_HELPER " ended abnormally; run this again to resume");
    }
    helper_release(&helper);
    return error_is_set(error) ? -1 : 0;
}

int fetch_model(const Settings *settings, const char *wanted, Error *error)
{
    const char *at = strchr(wanted, '@');
    const Path name = path_format("%.*s", (int)strcspn(wanted, "@"), wanted);
    if (is_builtin(name.text)) {
        log_note("%s is built in, so there is nothing to fetch", name.text);
        return 0;
    }
    const PublishedModel *model = catalogue_find(name.text);
    if (!model)
        return refuse_name(name.text, error);
    if (at && !is_revision(at + 1))
        return FAIL(error, "%s is no commit, tag or branch", at + 1);
    log_note("%s is %s, under the licence %s", model->name, model->repository, model->licence);
    Path installed;
    if (download(&installed, settings, model->name, at ? at + 1 : model->revision, error) < 0)
        return -1;
    log_note("%s is installed in %s", model->name, installed.text);
    Path codec;
    if (model->kind == MODEL_VOICE && !find_installed(&codec, settings, catalogue_find(MOSS_NANO)))
        log_note("it needs its codec too; run: speechd --fetch " MOSS_NANO);
    return model->kind == MODEL_CODEC ? audition_codec(settings, installed.text, error) : 0;
}

/* Drops the codebooks that are not wanted, and transcodes a stream of the wrong model or channels.
 */
#include <stdlib.h>

#include "src/convert/stages.h"

/* More than a player and a recorder lag by. */
enum { WAITING_FRAMES = 24 };

/* What a frame keeps when its codes are replaced. Every model's frames are 80 ms. */
typedef struct {
    bool lost;
    int bandwidth;
    size_t opus_size;
    uint8_t opus[SPEECHCODEC_MAX_OPUS_SIZE];
} SideInfo;

typedef struct {
    FrameSink base;
    FrameSink *next;
    const Job *job;
    Input *input;
    Codecs *codecs;
    const CodedStream *from;
    CodedStream stream; /* its model is NULL until the first one begins */
    /* These are NULL unless the stream is transcoded. */
    SpeechcodecPlayer *player;
    SpeechcodecRecorder *recorder;
    int64_t taken, passed;
    SideInfo waiting[WAITING_FRAMES];
} Recoder;

static void release_coders(Recoder *recoder)
{
    speechcodec_player_destroy(recoder->player);
    speechcodec_recorder_destroy(recoder->recorder);
    recoder->player = NULL;
    recoder->recorder = NULL;
}

static int pass_transcoded(void *context, const SpeechcodecFrame *coded,
                           const SpeechcodecExtras *extras)
{
    Recoder *recoder = context;
    const SideInfo *side = &recoder->waiting[recoder->passed++ % WAITING_FRAMES];
    SpeechcodecFrame frame = side->lost ? (SpeechcodecFrame){0} : *coded;
    frame.bandwidth = side->bandwidth;
    recoder->stream.extras =
        (SpeechcodecExtras){side->opus, side->opus_size, extras->balance, extras->right};
    return recoder->next->frame(recoder->next, &frame);
}

static int create_coders(Recoder *recoder)
{
    const SpeechcodecModel *from = recoder->from->model, *to = recoder->stream.model;
    const int rate = codec_format(to).rate, channels = recoder->stream.format.channels == 2 ? 2 : 1;
    const SpeechcodecSink sink = {.frame = pass_transcoded, .context = recoder};
    const SpeechcodecStream whole_frames = {.rate = rate, .channels = channels};
    Error *error = recoder->input->error;
    recoder->taken = recoder->passed = 0;
    int result = speechcodec_player_create(&recoder->player, NULL, &(SpeechcodecSource){0}, rate,
                                           channels, decoder_flags(recoder->job->settings));
    if (result == 0)
        result = speechcodec_player_begin(recoder->player, from, &whole_frames, 0);
    if (check_decoder(result, from, error) < 0 ||
        check_encoder(speechcodec_recorder_create(&recoder->recorder, to, &sink, rate, channels,
                                                  job_recorder_flags(recoder->job)),
                      to, error) < 0)
        return -1;
    if (!recoder->input->quiet)
        log_note("%s: transcoding from %s to %s%s", recoder->input->name,
                 speechcodec_model_name(from), speechcodec_model_name(to),
                 recoder->from->varies ? ", since its packets differ in their codebooks" : "");
    return 0;
}

/*
 * A stream keeps its model, unless the job names another. Bare codes cannot say whose they are, so
 * they are all of one model, and of the built-in ones that is the first.
 */
static const SpeechcodecModel *choose_model(Recoder *recoder)
{
    const Job *job = recoder->job;
    const SpeechcodecModel *own = recoder->from->model;
    if (!is_coded_format(job->output_format))
        return own;
    if (job->model_chosen)
        return codecs_get(recoder->codecs, job_model(job, is_bare_format(job->output_format)));
    if (!is_bare_format(job->output_format))
        return own;
    return recoder->stream.model   ? recoder->stream.model
           : is_builtin_model(own) ? speechcodec_model_builtin(own, 0)
                                   : own;
}

static int choose_codebooks(Recoder *recoder, bool transcodes)
{
    const Settings *settings = recoder->job->settings;
    const SpeechcodecModel *model = recoder->stream.model;
    const int stored = recoder->from->codebooks, wanted = settings->codec.codebooks,
              fewest = speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS);
    if (!recoder->job->codebooks_chosen)
        return stored > fewest ? stored : fewest;
    if (check_codebooks(settings, model, recoder->input->error) < 0)
        return -1;
    if (transcodes || wanted <= stored)
        return wanted;
    input_warn(recoder->input, "has only %d of the %d codebooks asked for", stored, wanted);
    return stored;
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    Recoder *recoder = (Recoder *)base;
    release_coders(recoder);
    recoder->from = stream;
    const SpeechcodecModel *model = choose_model(recoder);
    if (!model)
        return -1;
    const bool mixes = recoder->job->input.mono && stream->format.channels > 1 &&
                       is_coded_format(recoder->job->output_format);
    const bool evens = stream->varies && is_coded_format(recoder->job->output_format);
    const bool transcodes = mixes || evens || !is_same_model(model, stream->model);
    recoder->stream = *stream;
    recoder->stream.format.channels = mixes ? 1 : stream->format.channels;
    recoder->stream.model = model;
    recoder->stream.varies &= !evens;
    if ((recoder->stream.codebooks = choose_codebooks(recoder, transcodes)) < 0 ||
        (transcodes && create_coders(recoder) < 0))
        return -1;
    if (!transcodes && recoder->job->denoise_chosen)
        input_warn(recoder->input, "it is already coded, so its noise stays; denoise the "
                                   "recording that it was made from");
    return recoder->next->begin(recoder->next, &recoder->stream);
}

/* Takes the result of a call to the player, and codes what that call made ready. */
static int transcode(Recoder *recoder, int result)
{
    Error *error = recoder->input->error;
    float samples[2 * AUDIO_PIECE];
    while (result >= 0 &&
           (result = speechcodec_player_read_float(recoder->player, samples, AUDIO_PIECE)) > 0)
        if (check_recorder(speechcodec_record(recoder->recorder, samples, result),
                           recoder->stream.model, error) < 0)
            return -1;
    return check_decoder(result, recoder->from->model, error);
}

static int take_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    Recoder *recoder = (Recoder *)base;
    SpeechcodecExtras extras = recoder->stream.extras = recoder->from->extras;
    recoder->stream.length = recoder->from->length;
    if (!recoder->player && extras.right.codebooks && !job_holds_extras(recoder->job))
        return INPUT_FAIL(
            recoder->input,
            "has a talker on each channel, and %s holds one channel; --mono mixes them",
            format_names[recoder->job->output_format]);
    if (!recoder->player)
        return recoder->next->frame(recoder->next, frame);
    SideInfo *side = &recoder->waiting[recoder->taken++ % WAITING_FRAMES];
    side->lost = !frame->codebooks;
    side->bandwidth = frame->bandwidth;
    if ((side->opus_size = extras.opus_size) > 0)
        memcpy(side->opus, extras.opus, extras.opus_size);
    extras.opus_size = 0;
    return transcode(recoder, speechcodec_player_feed(recoder->player, frame, &extras, -1));
}

static int flush(Recoder *recoder)
{
    return transcode(recoder, speechcodec_player_end(recoder->player, -1)) < 0
               ? -1
               : check_recorder(speechcodec_record_finish(recoder->recorder), recoder->stream.model,
                                recoder->input->error);
}

static int end(FrameSink *base)
{
    Recoder *recoder = (Recoder *)base;
    recoder->stream.length = recoder->from->length;
    return recoder->player && flush(recoder) < 0 ? -1 : recoder->next->end(recoder->next);
}

static int finish(FrameSink *base)
{
    FrameSink *next = ((Recoder *)base)->next;
    return next->finish(next);
}

static void destroy(FrameSink *base)
{
    Recoder *recoder = (Recoder *)base;
    release_coders(recoder);
    recoder->next->destroy(recoder->next);
    free(recoder);
}

FrameSink *recoder_create(FrameSink *next, const Job *job, Input *input, Codecs *codecs)
{
    Recoder *recoder = sink_create(
        sizeof *recoder, (FrameSink){begin, take_frame, end, finish, destroy}, input->error);
    if (!recoder) {
        next->destroy(next);
        return NULL;
    }
    recoder->next = next;
    recoder->job = job;
    recoder->input = input;
    recoder->codecs = codecs;
    return &recoder->base;
}

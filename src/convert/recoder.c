/* Drops the codebooks that are not wanted, and transcodes a stream that is of the wrong model. */
#include <stdlib.h>

#include "src/convert/stages.h"

/* More than a decoder and an encoder lag by. */
enum { WAITING_FRAMES = 8 };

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
    SpeechcodecPcmDecoder *decoder;
    SpeechcodecPcmEncoder *encoder;
    float *samples;
    int64_t taken, passed;
    SideInfo waiting[WAITING_FRAMES];
} Recoder;

static void release_coders(Recoder *recoder)
{
    speechcodec_pcm_decoder_destroy(recoder->decoder);
    speechcodec_pcm_encoder_destroy(recoder->encoder);
    free(recoder->samples);
    recoder->decoder = NULL;
    recoder->encoder = NULL;
    recoder->samples = NULL;
}

static int create_coders(Recoder *recoder)
{
    const SpeechcodecModel *from = recoder->from->model, *to = recoder->stream.model;
    const Settings *settings = recoder->job->settings;
    const AudioFormat format = codec_format(to);
    Error *error = recoder->input->error;
    recoder->taken = recoder->passed = 0;
    if (check_decoder(speechcodec_pcm_decoder_create(&recoder->decoder, from, format.rate,
                                                     format.channels, decoder_flags(settings)),
                      from, error) < 0 ||
        check_encoder(speechcodec_pcm_encoder_create(&recoder->encoder, to, format.rate,
                                                     format.channels,
                                                     encoder_flags(settings, false)),
                      to, error) < 0)
        return -1;
    if (!recoder->input->quiet)
        log_note("%s: transcoding from %s to %s", recoder->input->name,
                 speechcodec_model_name(from), speechcodec_model_name(to));
    recoder->samples =
        calloc(speechcodec_pcm_decoder_room(recoder->decoder, 1), format.channels * sizeof(float));
    return recoder->samples ? 0 : FAIL_NO_MEMORY(error);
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
    const bool transcodes = !is_same_model(model, stream->model);
    recoder->stream = *stream;
    recoder->stream.model = model;
    if ((recoder->stream.codebooks = choose_codebooks(recoder, transcodes)) < 0 ||
        (transcodes && create_coders(recoder) < 0))
        return -1;
    if (!transcodes && recoder->job->denoise_chosen)
        input_warn(recoder->input, "it is already coded, so its noise stays; denoise the "
                                   "recording that it was made from");
    return recoder->next->begin(recoder->next, &recoder->stream);
}

static int pass_transcoded(void *context, const SpeechcodecFrame *coded)
{
    Recoder *recoder = context;
    const SideInfo *side = &recoder->waiting[recoder->passed++ % WAITING_FRAMES];
    SpeechcodecFrame frame = side->lost ? (SpeechcodecFrame){0} : *coded;
    frame.bandwidth = side->bandwidth;
    recoder->stream.opus = (Bytes){side->opus, side->opus_size};
    return recoder->next->frame(recoder->next, &frame);
}

static int encode(Recoder *recoder, int count)
{
    const int channels = codec_format(recoder->stream.model).channels;
    for (int done = 0; done < count; done += AUDIO_PIECE)
        if (encode_piece(recoder->encoder, recoder->samples + done * channels,
                         count - done < AUDIO_PIECE ? count - done : AUDIO_PIECE, pass_transcoded,
                         recoder) < 0)
            return -1;
    return 0;
}

static int take_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    Recoder *recoder = (Recoder *)base;
    const Bytes opus = recoder->stream.opus = recoder->from->opus;
    recoder->stream.length = recoder->from->length;
    if (!recoder->decoder)
        return recoder->next->frame(recoder->next, frame);
    SideInfo *side = &recoder->waiting[recoder->taken++ % WAITING_FRAMES];
    side->lost = !frame->codebooks;
    side->bandwidth = frame->bandwidth;
    if ((side->opus_size = opus.size) > 0)
        memcpy(side->opus, opus.bytes, opus.size);
    return encode(recoder,
                  speechcodec_pcm_decode_float(recoder->decoder, frame, 1, recoder->samples,
                                               speechcodec_pcm_decoder_room(recoder->decoder, 1)));
}

static int flush(Recoder *recoder)
{
    const int count = speechcodec_pcm_decode_finish_float(
        recoder->decoder, recoder->samples, speechcodec_pcm_decoder_room(recoder->decoder, 0));
    return encode(recoder, count) < 0
               ? -1
               : encode_piece(recoder->encoder, NULL, 0, pass_transcoded, recoder);
}

static int end(FrameSink *base)
{
    Recoder *recoder = (Recoder *)base;
    recoder->stream.length = recoder->from->length;
    return recoder->decoder && flush(recoder) < 0 ? -1 : recoder->next->end(recoder->next);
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

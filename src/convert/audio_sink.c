#include "src/convert/audio_sink.h"

#include <stdlib.h>

#include "dsp/random.h"
#include "dsp/signal/converter.h"
#include "src/formats/music/overlay.h"
#include "src/formats/picture/picture.h"
#include "src/settings/sound.h"
#include "src/store/opening.h"

typedef struct {
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    int bandwidth;
    bool lost;
} Frame;

typedef struct {
    FrameSink base;
    Input *input;
    Output *output;
    const SpeechcodecModel *model;
    const char *name;
    SpeechcodecModel *reopened;
    const Job *job;
    AudioWriter *writer;
    uint64_t random;
    const CodedStream *stream;
    SpeechcodecDecoder *decoder;
    Converter *converter;
    int64_t frames, position; /* of the current stream; the second in the writer's samples */
    float *decoded;
    Overlay *overlay; /* NULL until the stream has music */
    /* A frame of music waits for the next, which shows whether it is to fade out. */
    Frame held;
    bool holding, in_music;
    Tags tags; /* the first stream's */
} DecodingSink;

/* How many of the next `count` samples come before a sample of the source. */
static size_t count_before(const DecodingSink *sink, int64_t source_sample, size_t count)
{
    const int64_t room =
        resampled_length(source_sample, sink->stream->format.rate, sink->writer->format.rate) -
        sink->position;
    return room < 0 ? 0 : (uint64_t)room < count ? (size_t)room : count;
}

static int write_audio(void *context, const float *samples, size_t count)
{
    DecodingSink *sink = context;
    const CodedStream *stream = sink->stream;
    const size_t channels = sink->writer->format.channels,
                 first = count_before(sink, stream->pre_skip, count),
                 end = stream->length >= 0 ? count_before(sink, stream->length, count) : count;
    float mix[AUDIO_PIECE * MAX_CHANNELS];
    if (sink->overlay)
        samples = memcpy(mix, samples, count * channels * sizeof *mix);
    const int music = sink->overlay ? overlay_mix(sink->overlay, mix, count, sink->position) : 0;
    if (music < 0)
        return -1;
    sink->in_music = music;
    sink->position += (int64_t)count;
    return end > first ? sink->writer->write(sink->writer, samples + first * channels, end - first)
                       : 0;
}

static void release_stream(DecodingSink *sink)
{
    speechcodec_decoder_destroy(sink->decoder);
    converter_destroy(sink->converter);
    free(sink->decoded);
    overlay_destroy(sink->overlay);
    sink->overlay = NULL;
    sink->decoded = NULL;
    sink->decoder = NULL;
    sink->converter = NULL;
}

/*
 * Joined streams of both versions need both decoders. That is rare, so the other is loaded only
 * then.
 */
static int create_decoder(DecodingSink *sink)
{
    const Settings *settings = sink->job->settings;
    Error *error = sink->output->error;
    const Sound sound = job_sound(sink->job, sink->stream->version);
    const unsigned flags =
        sound_decoder_flags(settings, sound, sink->model, sink->writer->format.rate) |
        batch_flag(sink->input);
    int result = speechcodec_decoder_create(&sink->decoder, sink->model, flags);
    if (result == SPEECHCODEC_NOT_IN_MODEL) {
        const unsigned parts =
            SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_HASH | sound_model_flags(sound);
        if (!sink->reopened && open_codec(&sink->reopened, settings, sink->name, parts, error) < 0)
            return -1;
        result = speechcodec_decoder_create(&sink->decoder, sink->reopened, flags);
    }
    return result < 0 ? FAIL(error, "cannot decode: %s", speechcodec_strerror(result)) : 0;
}

static int prepare_writer(DecodingSink *sink, AudioFormat source)
{
    if (sink->job->output_format == FORMAT_PNG)
        return picture_begin(sink->writer, source.rate);
    if (sink->writer)
        return 0;
    AudioSpec spec = job_audio_spec(sink->job);
    spec.in_music = &sink->in_music;
    if (sink->stream->tags) {
        sink->tags = *sink->stream->tags;
        spec.tags = &sink->tags;
    }
    sink->writer = audio_writer_create(sink->output, &spec, source);
    return sink->writer ? 0 : -1;
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    DecodingSink *sink = (DecodingSink *)base;
    release_stream(sink);
    sink->stream = stream;
    sink->frames = sink->position = 0;
    if (prepare_writer(sink, stream->format) < 0 || create_decoder(sink) < 0)
        return -1;
    const AudioFormat decoded = {speechcodec_decoder_get(sink->decoder, SPEECHCODEC_RATE),
                                 speechcodec_decoder_get(sink->decoder, SPEECHCODEC_CHANNELS)};
    sink->decoded = calloc(speechcodec_decoder_get(sink->decoder, SPEECHCODEC_FRAME_SAMPLES),
                           decoded.channels * sizeof(float));
    sink->converter = converter_create(decoded, sink->writer->format, write_audio, sink);
    if (!sink->decoded || !sink->converter)
        return FAIL_NO_MEMORY(sink->output->error);
    converter_use_cpu(sink->converter, codec_cpu(sink->model));
    return 0;
}

static int play(DecodingSink *sink, int count)
{
    if (count < 0)
        return FAIL(sink->output->error, "cannot decode: %s", speechcodec_strerror(count));
    return converter_push(sink->converter, sink->decoded, count);
}

static int play_held(DecodingSink *sink)
{
    const Frame *frame = &sink->held;
    if (!sink->holding)
        return 0;
    sink->holding = false;
    speechcodec_decoder_set_bandwidth(sink->decoder, frame->bandwidth);
    return play(sink, speechcodec_decode(sink->decoder, frame->lost ? NULL : frame->codes,
                                         sink->stream->codebooks, sink->decoded));
}

static int add_music(DecodingSink *sink, Bytes packet)
{
    if (!sink->overlay && packet.size == 0)
        return 0;
    if (!sink->overlay)
        sink->overlay =
            overlay_create(sink->stream->format, sink->writer->format, sink->frames, sink->input);
    if (sink->overlay)
        overlay_add(sink->overlay, packet);
    return sink->overlay ? 0 : -1;
}

static int frame(FrameSink *base, const uint16_t *codes)
{
    DecodingSink *sink = (DecodingSink *)base;
    const CodedStream *stream = sink->stream;
    if (add_music(sink, stream->opus) < 0 || play_held(sink) < 0)
        return -1;
    /* Bare codes have no source, so their rate says nothing about the bandwidth. */
    const bool goes_by_rate = stream->version && !stream->bandwidth;
    sink->held = (Frame){.bandwidth = goes_by_rate ? stream->format.rate / 2 : stream->bandwidth,
                         .lost = random_fraction(&sink->random) < sink->job->loss || !codes};
    if (codes)
        memcpy(sink->held.codes, codes, stream->codebooks * sizeof *codes);
    sink->holding = true;
    sink->frames++;
    return stream->opus.size > 0 ? 0 : play_held(sink);
}

static int end(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    if (sink->overlay)
        overlay_finish(sink->overlay);
    if (play_held(sink) < 0)
        return -1;
    for (int count; (count = speechcodec_decode_finish(sink->decoder, sink->decoded)) != 0;)
        if (play(sink, count) < 0)
            return -1;
    return converter_finish(sink->converter);
}

static int finish(FrameSink *base)
{
    AudioWriter *writer = ((DecodingSink *)base)->writer;
    return writer->finish(writer);
}

static void destroy(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    release_stream(sink);
    speechcodec_model_close(sink->reopened);
    if (sink->writer)
        sink->writer->destroy(sink->writer);
    free(sink);
}

FrameSink *audio_sink_create(Output *output, const SpeechcodecModel *model, const char *name,
                             const Job *job, Input *input, AudioWriter *writer)
{
    DecodingSink *sink =
        sink_create(sizeof *sink, (FrameSink){begin, frame, end, finish, destroy}, output->error);
    if (!sink) {
        if (writer)
            writer->destroy(writer);
        return NULL;
    }
    sink->output = output;
    sink->model = model;
    sink->name = name;
    sink->job = job;
    sink->writer = writer;
    sink->input = input;
    sink->random = job->seed;
    return &sink->base;
}

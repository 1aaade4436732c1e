/* Feeds frames to the library's player, and passes its samples to an audio writer. */
#include <stdlib.h>

#include "dsp/random.h"
#include "src/convert/stages.h"
#include "src/formats/coded/opus_hooks.h"
#include "src/formats/picture/picture.h"

typedef struct {
    FrameSink base;
    Input *input;
    Output *output;
    const Job *job;
    AudioWriter *writer;
    uint64_t random;
    const CodedStream *stream;
    SpeechcodecPlayer *player;
    OpusDecoder *opus;
    bool in_music;
    Tags tags; /* the first stream's */
} DecodingSink;

/* Takes the result of a call to the player, and writes what that call made ready. */
static int write_audio(DecodingSink *sink, int result)
{
    float samples[AUDIO_PIECE * MAX_CHANNELS];
    while (result >= 0 &&
           (result = speechcodec_player_read_float(sink->player, samples, AUDIO_PIECE)) > 0) {
        sink->in_music = speechcodec_player_in_music(sink->player);
        if (sink->writer->write(sink->writer, samples, result) < 0)
            return -1;
    }
    return check_decoder(result, sink->stream->model, sink->output->error);
}

/* An audio file's tags come before its sound, so they are the first stream's. */
static void warn_of_later_tags(DecodingSink *sink)
{
    for (const char *tag = NULL; (tag = tags_next(sink->stream->tags, tag));) {
        const char *kept = tags_find(&sink->tags, tag_key(tag));
        if (!kept || strcmp(kept, tag_value(tag)) != 0) {
            input_warn(sink->input,
                       "a joined stream's own tags and chapters, such as %.*s, are left out",
                       (int)tag_key(tag).size, tag);
            return;
        }
    }
}

static int prepare_writer(DecodingSink *sink, AudioFormat source)
{
    if (sink->job->output_format == FORMAT_PNG)
        return picture_begin(sink->writer, source.rate);
    if (sink->writer) {
        warn_of_later_tags(sink);
        return 0;
    }
    AudioSpec spec = job_audio_spec(sink->job);
    spec.in_music = &sink->in_music;
    if (sink->job->input.mono)
        source.channels = 1;
    if (sink->stream->tags) {
        sink->tags = *sink->stream->tags;
        spec.tags = &sink->tags;
    }
    sink->writer = audio_writer_create(sink->output, &spec, source);
    return sink->writer ? 0 : -1;
}

static int create_player(DecodingSink *sink)
{
    const SpeechcodecSource fed = {.warn = warn_of_input, .context = sink->input};
    const AudioFormat format = sink->writer->format;
    const int result =
        speechcodec_player_create(&sink->player, NULL, &fed, format.rate, format.channels,
                                  job_decoder_flags(sink->job) | batch_flag(sink->input));
    return result < 0 ? result
                      : speechcodec_player_set_opus(sink->player, decode_kept_opus, &sink->opus);
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    DecodingSink *sink = (DecodingSink *)base;
    const SpeechcodecStream described = {stream->version, stream->format.rate,
                                         stream->format.channels, stream->codebooks, -1};
    sink->stream = stream;
    if (prepare_writer(sink, stream->format) < 0)
        return -1;
    const int result = sink->player ? 0 : create_player(sink);
    return write_audio(sink, result < 0 ? result
                                        : speechcodec_player_begin(sink->player, stream->model,
                                                                   &described, stream->pre_skip));
}

static int feed(FrameSink *base, const SpeechcodecFrame *frame)
{
    DecodingSink *sink = (DecodingSink *)base;
    const CodedStream *stream = sink->stream;
    SpeechcodecFrame played = *frame;
    const bool lost = random_fraction(&sink->random) < sink->job->loss || !frame->codebooks;
    played.codebooks = lost ? 0 : stream->codebooks;
    SpeechcodecExtras extras = stream->extras;
    extras.right.codebooks = extras.right.codebooks ? stream->codebooks : 0;
    return write_audio(sink,
                       speechcodec_player_feed(sink->player, &played, &extras, stream->length));
}

static int end(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    return write_audio(sink, speechcodec_player_end(sink->player, sink->stream->length));
}

static int finish(FrameSink *base)
{
    AudioWriter *writer = ((DecodingSink *)base)->writer;
    return writer->finish(writer);
}

static void destroy(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    speechcodec_player_destroy(sink->player);
    opus_decoder_destroy(sink->opus);
    if (sink->writer)
        sink->writer->destroy(sink->writer);
    free(sink);
}

FrameSink *audio_sink_create(Output *output, const Job *job, Input *input, AudioWriter *writer)
{
    DecodingSink *sink =
        sink_create(sizeof *sink, (FrameSink){begin, feed, end, finish, destroy}, output->error);
    if (!sink) {
        if (writer)
            writer->destroy(writer);
        return NULL;
    }
    sink->output = output;
    sink->job = job;
    sink->writer = writer;
    sink->input = input;
    sink->random = job->seed;
    return &sink->base;
}

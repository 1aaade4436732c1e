/* Encodes an audio input as a stream of frames, by the library's recorder. */
#include <stdatomic.h>

#include "dsp/signal/mixer.h"
#include "src/formats/coded/opus_hooks.h"
#include "src/formats/coded/opus_report.h"
#include "src/formats/detect.h"

typedef struct {
    const CodeSource *source;
    const AudioSink *original;
    const InputOptions *options;
    SpeechcodecRecorder *recorder;
    OpusEncoder *opus;
    OpusReport report;
    bool begun;  /* the sink begins with the first sample, since tags may come after the format */
    Mixer mixer; /* for `original`, and for a source that is made mono */
    CodedStream stream;
    int64_t taken;
} AudioSource;

static int pass_frame(void *context, const SpeechcodecFrame *frame, const SpeechcodecExtras *extras)
{
    AudioSource *audio = context;
    audio->stream.extras = *extras;
    return audio->source->sink->frame(audio->source->sink, frame);
}

static void take_content(void *context, SpeechcodecContent content)
{
    AudioSource *audio = context;
    opus_report_add(&audio->report, content, frame_seconds(audio->source->model));
}

static int encode_opus(void *context, const SpeechcodecOpusJob *job, uint8_t *packet)
{
    AudioSource *audio = context;
    Error *error = audio->source->input->error;
    const int size = encode_kept_opus(&audio->opus, job, packet);
    return size < 0 ? FAIL(error, "cannot encode the music: %s", opus_strerror(size)) : size;
}

static void report_opus(const AudioSource *audio)
{
    Input *input = audio->source->input;
    const OpusTimes times = opus_report_times(&audio->report);
    if (!audio->options->keep_music)
        input_warn(
            input,
            "has %s, which the speech model will ruin; --keep-music keeps them, in spch or audio",
            times.text);
    else if (!input->quiet)
        log_note("%s: kept as Opus: %s", input->name, times.text);
}

static int begin_sink(AudioSource *audio)
{
    const bool begun = audio->begun;
    audio->begun = true;
    return begun ? 0 : audio->source->sink->begin(audio->source->sink, &audio->stream);
}

static void release_stream(AudioSource *audio)
{
    speechcodec_recorder_destroy(audio->recorder);
    audio->recorder = NULL;
    audio->begun = false;
}

static int check(const AudioSource *audio, int result)
{
    return check_recorder(result, audio->source->model, audio->source->input->error);
}

static int end_stream(AudioSource *audio)
{
    if (!audio->recorder)
        return 0;
    audio->stream.length = audio->taken;
    const bool coded =
        begin_sink(audio) == 0 && check(audio, speechcodec_record_finish(audio->recorder)) == 0;
    release_stream(audio);
    return coded ? audio->source->sink->end(audio->source->sink) : -1;
}

static void tell_of_mix(const CodeSource *source, int channels)
{
    static atomic_bool told; /* once for a whole tree's worker */
    if (channels > 2)
        input_warn(
            source->input,
            "its %d channels are mixed, since at most two are kept; with --mono that is no warning",
            channels);
    else if (channels > codec_format(source->model).channels &&
             (source->encoder_flags & SPEECHCODEC_MIX) == SPEECHCODEC_MIX &&
             !source->input->quiet && !atomic_exchange(&told, true))
        log_note("%s: this format holds one channel, so the 2 channels are mixed",
                 source->input->name);
}

static int begin_stream(void *context, AudioFormat format)
{
    AudioSource *audio = context;
    const CodeSource *source = audio->source;
    if (!audio->begun && audio->options->span.start > 0)
        release_stream(audio);
    if (end_stream(audio) < 0)
        return -1;
    mixer_init(&audio->mixer, format.rate, format.channels);
    format.channels = audio->options->mono ? 1 : format.channels;
    tell_of_mix(source, format.channels);
    audio->stream = (CodedStream){source->model, format, source->codebooks, .length = -1};
    audio->taken = 0;
    const SpeechcodecSink sink = {pass_frame, take_content,
                                  audio->options->keep_music ? encode_opus : NULL, audio,
                                  audio->options->music_bitrate};
    if (check(audio, speechcodec_recorder_create(
                         &audio->recorder, source->model, &sink, format.rate, format.channels,
                         source->encoder_flags | batch_flag(source->input))) < 0)
        return -1;
    return audio->original
               ? audio->original->begin(audio->original->context, (AudioFormat){format.rate, 1})
               : 0;
}

static int take_samples(void *context, const float *interleaved, size_t frames)
{
    AudioSource *audio = context;
    const AudioSink *original = audio->original;
    float mono[AUDIO_PIECE];
    if (original || audio->options->mono)
        mixer_mix(&audio->mixer, mono, interleaved, frames);
    if (begin_sink(audio) < 0 ||
        (original && original->samples(original->context, mono, frames) < 0))
        return -1;
    audio->taken += (int64_t)frames;
    return check(audio, speechcodec_record(audio->recorder,
                                           audio->options->mono ? mono : interleaved, frames));
}

int code_audio(const CodeSource *source, const Detection *detection, const InputOptions *options,
               const AudioSink *original)
{
    AudioSource audio = {.source = source,
                         .original = original,
                         .options = options,
                         .report.now = options->span.start};
    AudioReader reader = {.input = source->input, .sink = {begin_stream, take_samples, &audio}};
    const int result =
        read_detected_audio(detection, &reader, options) < 0 ? -1 : end_stream(&audio);
    release_stream(&audio);
    opus_encoder_destroy(audio.opus);
    if (result == 0 && audio.report.count > 0)
        report_opus(&audio);
    return result;
}

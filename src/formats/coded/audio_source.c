#include "src/formats/coded/audio_source.h"

#include <stdatomic.h>

#include "dsp/signal/bandwidth.h"
#include "dsp/signal/mixer.h"
#include "src/formats/coded/encoding.h"

typedef struct {
    const CodeSource *source;
    const AudioSink *original;
    Encoding *encoding;
    BandwidthMeter *meter;
    Mixer mixer;
    CodedStream stream;
    int64_t taken, frames;
} AudioSource;

static int pass_frame(void *context, const uint16_t *codes, float activity)
{
    (void)activity;
    AudioSource *audio = context;
    const int64_t end = speechcodec_frames_to_samples(audio->source->model, ++audio->frames,
                                                      audio->stream.format.rate);
    audio->stream.bandwidth = bandwidth_meter_read(audio->meter, end);
    return audio->source->sink->frame(audio->source->sink, codes);
}

static void release_stream(AudioSource *audio)
{
    encoding_destroy(audio->encoding);
    bandwidth_meter_destroy(audio->meter);
    audio->encoding = NULL;
    audio->meter = NULL;
}

static int end_stream(AudioSource *audio)
{
    if (!audio->encoding)
        return 0;
    audio->stream.length = audio->taken;
    const int result = encoding_finish(audio->encoding);
    release_stream(audio);
    return result < 0 ? -1 : audio->source->sink->end(audio->source->sink);
}

static int begin_stream(void *context, AudioFormat format)
{
    AudioSource *audio = context;
    const CodeSource *source = audio->source;
    if (end_stream(audio) < 0)
        return -1;
    static atomic_bool told_of_mix; /* once for a whole tree's worker */
    const int coded = codec_format(source->model).channels;
    if (format.channels > coded && !told_of_mix && !source->input->quiet) {
        log_note("%s: %s codes %s, so the %d channels are mixed", source->input->name,
                 speechcodec_model_name(source->model), coded == 1 ? "one channel" : "two channels",
                 format.channels);
        told_of_mix = true;
    }
    audio->stream = (CodedStream){.format = format, .codebooks = source->codebooks, .length = -1};
    audio->taken = audio->frames = 0;
    mixer_init(&audio->mixer, format.rate, format.channels);
    audio->encoding =
        encoding_create(source->model, batch_flag(source->input), format, pass_frame, audio);
    audio->meter = bandwidth_meter_create(format.rate);
    if (!audio->encoding || !audio->meter)
        return FAIL_NO_MEMORY(source->input->error);
    if (audio->original &&
        audio->original->begin(audio->original->context, (AudioFormat){format.rate, 1}) < 0)
        return -1;
    return source->sink->begin(source->sink, &audio->stream);
}

static int take_samples(void *context, const float *interleaved, size_t frames)
{
    AudioSource *audio = context;
    float mono[AUDIO_PIECE];
    mixer_mix(&audio->mixer, mono, interleaved, frames);
    bandwidth_meter_push(audio->meter, mono, frames);
    audio->taken += (int64_t)frames;
    if (audio->original && audio->original->samples(audio->original->context, mono, frames) < 0)
        return -1;
    return encoding_push(audio->encoding, interleaved, frames);
}

int code_audio(const CodeSource *source, const Detection *detection, const InputOptions *options,
               const AudioSink *original)
{
    AudioSource audio = {.source = source, .original = original};
    AudioReader reader = {.input = source->input, .sink = {begin_stream, take_samples, &audio}};
    const int result =
        read_detected_audio(detection, &reader, options) < 0 ? -1 : end_stream(&audio);
    release_stream(&audio);
    return result;
}

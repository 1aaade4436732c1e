#include "src/convert/audio_source.h"

#include "src/codes/encoding.h"

typedef struct {
    const CodeSource *source;
    const AudioSink *original;
    unsigned encoder_flags;
    Encoding *encoding;
    Stream stream;
    int64_t taken;
    bool told_of_mix;
} AudioSource;

static int pass_frame(void *context, const uint16_t *codes, float activity)
{
    AudioSource *audio = context;
    audio->stream.activity = activity;
    return audio->source->sink->frame(audio->source->sink, codes);
}

static int end_stream(AudioSource *audio)
{
    if (!audio->encoding)
        return 0;
    audio->stream.length = audio->taken;
    const int result = encoding_finish(audio->encoding);
    encoding_destroy(audio->encoding);
    audio->encoding = NULL;
    return result < 0 ? -1 : audio->source->sink->end(audio->source->sink);
}

static int begin_stream(void *context, AudioFormat format)
{
    AudioSource *audio = context;
    const CodeSource *source = audio->source;
    if (end_stream(audio) < 0)
        return -1;
    const int coded = codec_format(source->model).channels;
    if (format.channels > coded && !audio->told_of_mix) {
        log_note("%s: %s codes %s, so the %d channels are mixed", source->input->name,
                 speechcodec_model_name(source->model), coded == 1 ? "one channel" : "two channels",
                 format.channels);
        audio->told_of_mix = true;
    }
    audio->stream = (Stream){format, source->codebooks, -1, 0};
    audio->taken = 0;
    audio->encoding =
        encoding_create(source->model, audio->encoder_flags, format, pass_frame, audio);
    if (!audio->encoding)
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
    if (audio->original)
        mix_channels(mono, interleaved, frames, audio->stream.format.channels);
    audio->taken += (int64_t)frames;
    if (audio->original && audio->original->samples(audio->original->context, mono, frames) < 0)
        return -1;
    return encoding_push(audio->encoding, interleaved, frames);
}

int code_audio(const CodeSource *source, const Detection *detection, const Job *job,
               const AudioSink *original)
{
    AudioSource audio = {.source = source,
                         .original = original,
                         .encoder_flags =
                             job->output_format == FORMAT_ACTIVITY ? SPEECHCODEC_DETECT_SPEECH : 0};
    AudioReader reader = {.input = source->input, .sink = {begin_stream, take_samples, &audio}};
    const int result = read_detected_audio(detection, &reader, job) < 0 ? -1 : end_stream(&audio);
    encoding_destroy(audio.encoding);
    return result;
}

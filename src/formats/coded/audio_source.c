/* Encodes an audio input as a stream of frames, and looks out for music in it. */
#include <stdatomic.h>

#include "dsp/signal/mixer.h"
#include "src/formats/detect.h"
#include "src/formats/music/classifier.h"
#include "src/formats/music/keeper.h"

typedef struct {
    const CodeSource *source;
    const AudioSink *original;
    const InputOptions *options;
    SpeechcodecPcmEncoder *encoder;
    MusicClassifier *classifier; /* NULL for a model that can code music */
    MusicKeeper *keeper;         /* NULL unless music is kept */
    MusicReport music;
    bool begun;   /* the sink begins with the first sample, since tags may come after the format */
    bool aborted; /* by the sink, while the classifier was passing frames on */
    Mixer mixer;  /* for `original` */
    CodedStream stream;
    int64_t taken;
} AudioSource;

static int pass_frame(void *context, const SpeechcodecFrame *frame)
{
    AudioSource *audio = context;
    return audio->aborted  ? -1
           : audio->keeper ? music_keeper_add_frame(audio->keeper, frame)
                           : audio->source->sink->frame(audio->source->sink, frame);
}

static void classify(void *context, const float *samples, size_t count)
{
    AudioSource *audio = context;
    audio->aborted = audio->aborted || music_classifier_push(audio->classifier, samples, count) < 0;
}

static int encode(AudioSource *audio, const float *interleaved, size_t frames)
{
    return encode_piece(audio->encoder, interleaved, frames, pass_frame, audio) < 0 ||
                   audio->aborted
               ? -1
               : 0;
}

static int take_verdict(void *context, bool is_music)
{
    AudioSource *audio = context;
    music_report_add(&audio->music, is_music, frame_seconds(audio->source->model));
    return audio->keeper ? music_keeper_add_verdict(audio->keeper, is_music) : 0;
}

static int watch_for_music(AudioSource *audio)
{
    const CodeSource *source = audio->source;
    Error *error = source->input->error;
    if (!speechcodec_model_get(source->model, SPEECHCODEC_SPEECH_ONLY))
        return 0;
    speechcodec_pcm_encoder_set_tap(audio->encoder, classify, audio);
    audio->classifier = music_classifier_create(take_verdict, audio, error);
    if (audio->options->keep_music)
        audio->keeper =
            music_keeper_create(source->sink, &audio->stream, audio->options->music_bitrate, error);
    return error_is_set(error) ? -1 : 0;
}

static void report_music(const AudioSource *audio)
{
    Input *input = audio->source->input;
    const MusicTimes times = music_report_times(&audio->music);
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
    speechcodec_pcm_encoder_destroy(audio->encoder);
    music_classifier_destroy(audio->classifier);
    music_keeper_destroy(audio->keeper);
    audio->classifier = NULL;
    audio->keeper = NULL;
    audio->begun = false;
    audio->encoder = NULL;
}

static int end_stream(AudioSource *audio)
{
    if (!audio->encoder)
        return 0;
    audio->stream.length = audio->taken;
    if (audio->keeper)
        music_keeper_end_samples(audio->keeper);
    const bool coded = begin_sink(audio) == 0 && encode(audio, NULL, 0) == 0 &&
                       (!audio->classifier || music_classifier_finish(audio->classifier) == 0);
    release_stream(audio);
    return coded ? audio->source->sink->end(audio->source->sink) : -1;
}

static void note_mix(const CodeSource *source, int channels)
{
    static atomic_bool told; /* once for a whole tree's worker */
    const int coded = codec_format(source->model).channels;
    if (channels > coded && !source->input->quiet && !atomic_exchange(&told, true))
        log_note("%s: %s codes %s, so the %d channels are mixed", source->input->name,
                 speechcodec_model_name(source->model), coded == 1 ? "one channel" : "two channels",
                 channels);
}

static int begin_stream(void *context, AudioFormat format)
{
    AudioSource *audio = context;
    const CodeSource *source = audio->source;
    if (!audio->begun && audio->options->span.start > 0)
        release_stream(audio);
    if (end_stream(audio) < 0)
        return -1;
    note_mix(source, format.channels);
    audio->stream = (CodedStream){source->model, format, source->codebooks, .length = -1};
    audio->taken = 0;
    mixer_init(&audio->mixer, format.rate, format.channels);
    const int result =
        speechcodec_pcm_encoder_create(&audio->encoder, source->model, format.rate, format.channels,
                                       source->encoder_flags | batch_flag(source->input));
    if (check_encoder(result, source->model, source->input->error) < 0 ||
        (audio->original &&
         audio->original->begin(audio->original->context, (AudioFormat){format.rate, 1}) < 0))
        return -1;
    return watch_for_music(audio);
}

static int pass_original(AudioSource *audio, const float *interleaved, size_t frames)
{
    float mono[AUDIO_PIECE];
    mixer_mix(&audio->mixer, mono, interleaved, frames);
    return audio->original->samples(audio->original->context, mono, frames);
}

static int take_samples(void *context, const float *interleaved, size_t frames)
{
    AudioSource *audio = context;
    if (begin_sink(audio) < 0 || (audio->original && pass_original(audio, interleaved, frames) < 0))
        return -1;
    if (audio->keeper)
        music_keeper_push(audio->keeper, interleaved, frames);
    audio->taken += (int64_t)frames;
    return encode(audio, interleaved, frames);
}

int code_audio(const CodeSource *source, const Detection *detection, const InputOptions *options,
               const AudioSink *original)
{
    AudioSource audio = {.source = source,
                         .original = original,
                         .options = options,
                         .music.now = options->span.start};
    AudioReader reader = {.input = source->input, .sink = {begin_stream, take_samples, &audio}};
    const int result =
        read_detected_audio(detection, &reader, options) < 0 ? -1 : end_stream(&audio);
    release_stream(&audio);
    if (result == 0 && audio.music.count > 0)
        report_music(&audio);
    return result;
}

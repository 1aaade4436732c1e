#include "src/formats/coded/audio_source.h"

#include <stdatomic.h>

#include "dsp/signal/bandwidth.h"
#include "dsp/signal/mixer.h"
#include "src/formats/coded/encoding.h"
#include "src/formats/music/detector.h"
#include "src/formats/music/keeper.h"
#include "src/formats/music/report.h"

typedef struct {
    const CodeSource *source;
    const AudioSink *original;
    const InputOptions *options;
    Encoding *encoding;
    MusicDetector *detector; /* NULL for a model that can code music */
    MusicKeeper *keeper;     /* NULL unless music is kept */
    MusicReport music;
    bool begun; /* the sink begins with the first sample, since tags may come after the format */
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
    return audio->keeper ? music_keeper_add_codes(audio->keeper, codes, audio->stream.bandwidth)
                         : audio->source->sink->frame(audio->source->sink, codes);
}

static int listen_for_music(void *context, const float *samples, size_t count)
{
    return music_detector_push(((AudioSource *)context)->detector, samples, count);
}

static int take_verdict(void *context, bool is_music)
{
    AudioSource *audio = context;
    music_report_add(&audio->music, is_music, frame_seconds(audio->source->model));
    return audio->keeper ? music_keeper_add_verdict(audio->keeper, is_music) : 0;
}

/* Only the built-in family is for speech alone. */
static int watch_for_music(AudioSource *audio)
{
    const CodeSource *source = audio->source;
    Error *error = source->input->error;
    if (!speechcodec_model_get(source->model, SPEECHCODEC_HAS_DETECTOR))
        return 0;
    encoding_set_tap(audio->encoding, listen_for_music);
    audio->detector = music_detector_create(take_verdict, audio, error);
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
    encoding_destroy(audio->encoding);
    bandwidth_meter_destroy(audio->meter);
    music_detector_destroy(audio->detector);
    music_keeper_destroy(audio->keeper);
    audio->detector = NULL;
    audio->keeper = NULL;
    audio->begun = false;
    audio->encoding = NULL;
    audio->meter = NULL;
}

static int end_stream(AudioSource *audio)
{
    if (!audio->encoding)
        return 0;
    audio->stream.length = audio->taken;
    if (audio->keeper)
        music_keeper_end_samples(audio->keeper);
    const bool coded = begin_sink(audio) == 0 && encoding_finish(audio->encoding) == 0 &&
                       (!audio->detector || music_detector_finish(audio->detector) == 0);
    release_stream(audio);
    return coded ? audio->source->sink->end(audio->source->sink) : -1;
}

static int begin_stream(void *context, AudioFormat format)
{
    AudioSource *audio = context;
    const CodeSource *source = audio->source;
    if (!audio->begun && audio->options->span.start > 0)
        release_stream(audio);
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
    return watch_for_music(audio);
}

static int take_samples(void *context, const float *interleaved, size_t frames)
{
    AudioSource *audio = context;
    if (begin_sink(audio) < 0)
        return -1;
    if (audio->keeper)
        music_keeper_push(audio->keeper, interleaved, frames);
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

#include "src/daemon/status.h"

#include "src/base/json.h"
#include "src/formats/coded/frame_sink.h"

static json_t *describe_device(const Endpoint *end, const char *wanted, const LevelMeter *level)
{
    return json_pack("{s:o, s:i, s:i, s:o}", "device", json_text(end ? end->name : wanted), "rate",
                     end ? end->rate : 0, "channels", end ? end->channels : 0, "level_db",
                     json_rounded(level->decibels, 0.1));
}

static json_t *describe_audio(const Live *live, const DeviceStatus *devices)
{
    const AudioSettings *settings = &live->settings.audio;
    const Endpoint *ends = devices->ends;
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:I}", "running", ends != NULL, "problem",
        json_text_or_null(devices->problem), "input",
        describe_device(ends ? &ends[CAPTURE] : NULL, settings->input, &live->meters->input),
        "output",
        describe_device(ends ? &ends[PLAYBACK] : NULL, settings->output, &live->meters->output),
        "restarts", (json_int_t)devices->restarts);
}

/* Mouth to ear, from a microphone like ours to our speaker, without the time on the network. */
static double total_delay(const Live *live, const DeviceStatus *devices)
{
    return (live->mode->codes ? codec_loop_delay(live->codec) : 0) + devices->delay +
           (live->mode->delay ? live->mode->delay(live) : 0);
}

json_t *status_report(const Live *live, bool muted, double uptime, bool with_words)
{
    const DeviceStatus devices = devices_status(live->devices);
    const SpeechcodecModel *model = live->codec->model;
    const Meters *meters = live->meters;
    const int codebooks = live->settings.codec.codebooks;
    json_t *status = json_pack(
        "{s:s, s:s, s:o, s:o, s:i, s:o, s:b, s:o, s:o, s:o, s:I, s:I, s:o}", "version",
        PACKAGE_VERSION, "mode", live->mode->name, "uptime_s", json_rounded(uptime, 1), "model",
        json_text(speechcodec_model_name(model)), "codebooks", codebooks, "bit_rate",
        json_rounded(codebooks * SPEECHCODEC_CODE_BITS / frame_seconds(model), 1), "muted", muted,
        "speech", json_rounded(meters->speech, 0.01), "delay_ms",
        json_rounded(1000 * total_delay(live, &devices), 1), "load",
        json_rounded(meters->load, 0.001), "dropouts", (json_int_t)devices.dropouts, "lost_frames",
        (json_int_t)meters->concealed_frames, "audio", describe_audio(live, &devices));
    for (const Mode *const *mode = modes; *mode; mode++)
        if ((*mode)->status)
            json_object_set_new(status, (*mode)->name,
                                *mode == live->mode ? (*mode)->status(live, with_words)
                                                    : json_null());
    return status;
}

const char *status_summary(const Live *live)
{
    const DeviceStatus devices = devices_status(live->devices);
    if (live->mode->device_use && !devices.ends)
        return devices.problem;
    return live->mode->summary ? live->mode->summary(live) : "running";
}

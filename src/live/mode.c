#include "src/live/mode.h"

#include "src/base/log.h"

#define MODE_ADDRESS(name) &mode_##name,

const Mode *const modes[] = {FOR_EACH_MODE(MODE_ADDRESS) NULL};

DeviceUse live_codec_devices(const Live *live)
{
    const int heard = speechcodec_model_get(live->codec->model, SPEECHCODEC_RATE),
              played = live->codec->played_rate;
    return (DeviceUse){{heard, played}, {heard, played}, false};
}

void live_play(Live *live, PlayedFrame samples, int count)
{
    level_add(&live->meters->output, samples, count);
    devices_play(live->devices, samples, count);
}

void live_play_frame(Live *live, const SpeechcodecModel *model, const SpeechcodecFrame *frame)
{
    PlayedFrame samples;
    const int count = speechcodec_receiver_render(live->codec->receiver, model, frame, samples);
    if (count > 0)
        live_play(live, samples, count);
}

/* mode = "loop": the microphone goes through the codec, straight to the speaker. */

static void play_frame(void *context, const SpeechcodecFrame *frame)
{
    Live *live = context;
    SpeechcodecFrame kept = *frame;
    kept.codebooks = live->settings.codec.codebooks;
    live->meters->speech = frame->activity;
    live_play_frame(live, live->codec->model, &kept);
}

static void hear(Live *live, const float *samples, size_t count)
{
    codec_loop_hear(live->codec, samples, count, play_frame, live);
}

const Mode mode_loop = {
    .name = "loop", .codes = true, .device_use = live_codec_devices, .hear = hear};

/* mode = "serve": no device is opened, and only the servers run. */

/* This is no error, since the control socket can still be asked for speech. */
static int create(Live *live, const Live *running, Error *error)
{
    (void)running;
    (void)error;
    if (!*live->settings.http.listen && !*live->settings.wyoming.listen)
        log_warning("mode \"serve\" has nothing to serve but speechctl say --wav; set http.listen "
                    "or wyoming.listen");
    return 0;
}

static const char *summary(const Live *live)
{
    (void)live;
    return "serving";
}

const Mode mode_serve = {.name = "serve", .create = create, .summary = summary};

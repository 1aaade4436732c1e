/* mode = "loop": the microphone goes through the codec, straight to the speaker. */
#include "src/live/mode.h"

static void play_frame(void *context, const SpeechcodecFrame *frame)
{
    Live *live = context;
    SpeechcodecFrame kept = *frame;
    kept.codebooks = live->settings.codec.codebooks;
    live->meters->speech = frame->activity;
    live_play(live, (Playout){PLAY_FRAME, &kept, 1, live->codec->model});
}

static void hear(Live *live, const float *samples, size_t count)
{
    codec_loop_hear(live->codec, samples, count, play_frame, live);
}

const Mode mode_loop = {
    .name = "loop", .codes = true, .device_use = live_codec_devices, .hear = hear};

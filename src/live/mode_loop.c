/* mode = "loop": the microphone goes through the codec, straight to the speaker. */
#include "src/live/mode.h"

static void play_frame(void *context, const uint16_t *codes, float speech)
{
    Live *live = context;
    LinkFrame frame = {.codebooks = live->settings.codec.codebooks};
    memcpy(frame.codes, codes, sizeof frame.codes);
    live->meters->speech = speech;
    live_play(live, (Playout){PLAY_FRAME, &frame, 1});
}

static void hear(Live *live, const float *samples, size_t count)
{
    codec_loop_hear(live->codec, samples, count, play_frame, live);
}

const Mode mode_loop = {
    .name = "loop", .codes = true, .device_use = live_codec_devices, .hear = hear};

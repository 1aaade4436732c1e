#include "src/live/mode.h"

#define MODE_ADDRESS(name) &mode_##name,

const Mode *const modes[] = {FOR_EACH_MODE(MODE_ADDRESS) NULL};

DeviceUse live_codec_devices(const Live *live)
{
    const int heard = speechcodec_model_get(live->codec->model, SPEECHCODEC_RATE),
              played = frame_player_rate(live->codec->player);
    return (DeviceUse){{heard, played}, {heard, played}, false};
}

void live_play(Live *live, Playout playout)
{
    int count;
    float *samples = frame_player_render(live->codec->player, playout, &count);
    level_add(&live->meters->output, samples, count);
    live->meters->concealed_frames += playout.kind == PLAY_LOST;
    devices_play(live->devices, samples, count);
}

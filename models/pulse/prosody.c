#include "models/pulse/prosody.h"

#include "dsp/kernels/fixed.h"

void prosody_next(Prosody *prosody, Cell features[PROSODY_FEATURES], const Frame *frame)
{
    const float level = fixed_to_float(frame->level);
    const float step = prosody->started ? level - prosody->level : 0;
    const float peak = fmaxf(prosody->peak - 1.0f / 16, level);
    for (int i = 0; i < FRAME_HOPS; i++)
        features[i].real = fixed_to_float(frame->pitch[i]);
    features[FRAME_HOPS].real = fminf(fmaxf(step, -6), 6) / 2;
    features[FRAME_HOPS + 1].real = fminf(peak - level, 8) / 2 - 1;
    features[FRAME_HOPS + 2].real = prosody->started ? 0 : 1;
    *prosody = (Prosody){true, level, peak};
}

int free_values(float depth)
{
    enum { PAUSE_DEPTH = 6, PAUSE_VALUES = 4 * DIGITS };
    return depth >= PAUSE_DEPTH ? PAUSE_VALUES : VALUES;
}

void thin_out_pause(uint16_t *codes, float depth)
{
    for (int code = PROSODY_CODES + free_values(depth) / DIGITS; code < CODEBOOKS; code++)
        codes[code] = PAUSE_CODE;
}

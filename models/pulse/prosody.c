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

void thin_out_pause(uint16_t *codes, float depth)
{
    enum { PAUSE_DEPTH = 6, PAUSE_CODES = 6, ALL_ONES = (CODEBOOK_SIZE - 1) / (DIGIT_BASE - 1) };
    if (depth >= PAUSE_DEPTH)
        for (int code = PAUSE_CODES; code < CODEBOOKS; code++)
            codes[code] = ALL_ONES;
}

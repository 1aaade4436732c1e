#include "models/vocoder/frame.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "dsp/kernels/wide_loops.h"

/* As in train/rounding.py. */
#define FEEDBACK_GAIN 6.0f
#define GATE_GAIN 0.3f

void dequantize_values(int32_t *values, const uint16_t *codes, int count)
{
    for (int code = 0; code < count; code++)
        for (int digit = 0, rest = codes[code]; digit < DIGITS; digit++, rest /= DIGIT_BASE)
            *values++ = rest % DIGIT_BASE * FIXED_ONE - 3 * FIXED_ONE / 2;
}

/* 1.99 tanh(0.7 target), by a cheaper function. */
static float squash(float target)
{
    return 1.99f - 3.98f / (1 + expf(1.4f * target));
}

void embed_values(int32_t *values, const float *embedding, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = (int32_t)lrintf(squash(embedding[i]) * FIXED_ONE);
}

void describe_level(Prosody *prosody, Cell features[LEVEL_FEATURES], float level)
{
    const float step = prosody->started ? level - prosody->level : 0;
    prosody->peak = fmaxf(prosody->peak - 1.0f / 16, level);
    features[0].real = fminf(fmaxf(step, -6), 6) / 2;
    features[1].real = fminf(prosody->peak - level, 8) / 2 - 1;
    features[2].real = prosody->started ? 0 : 1;
    prosody->started = true;
    prosody->level = level;
}

void describe_prosody(Prosody *prosody, Cell features[PROSODY_FEATURES], const FrameParams *frame)
{
    for (int i = 0; i < FRAME_HOPS; i++)
        features[i].real = fixed_to_float(frame->pitch[i]);
    describe_level(prosody, features + FRAME_HOPS, fixed_to_float(frame->level));
}

float rounding_value(const Rounding *rounding, int index)
{
    const float *taken = rounding->outputs + rounding->count;
    return squash(rounding->outputs[index] +
                  (1 + GATE_GAIN * taken[index]) * rounding->shifts[index]);
}

void rounding_settle(Rounding *restrict rounding, int index, float value, int digit)
{
    const int count = rounding->count;
    const float *passed = rounding->outputs + 2 * count;
    const float *feedback = rounding->feedback + index * count;
    const float error = ((float)digit - 1.5f - value) * (1 + GATE_GAIN * passed[index]);
    for (int later = index + 1; later < count; later++)
        rounding->shifts[later] += FEEDBACK_GAIN * error * feedback[later];
}

WIDE_LOOPS void quantize_values(uint16_t *codes, int count, const float *outputs,
                                const float *feedback)
{
    Rounding rounding = {.count = count, .outputs = outputs, .feedback = feedback};
    memset(codes, 0, count / DIGITS * sizeof *codes);
    for (int i = 0; i < count; i++) {
        const float value = rounding_value(&rounding, i);
        const int digit = (value >= -1) + (value >= 0) + (value >= 1);
        codes[i / DIGITS] |= digit << 2 * (i % DIGITS);
        rounding_settle(&rounding, i, value, digit);
    }
}

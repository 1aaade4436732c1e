#include "models/pulse/quantizer.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "dsp/kernels/wide_loops.h"

enum { SEARCH_PATHS = 8, TERMS = 2 * FRAME_HOPS };

/* As in train/rounding.py. */
#define FEEDBACK_GAIN 6.0f
#define GATE_GAIN 0.3f

typedef struct {
    float error;
    int row;
} CodeCandidate;

/*
 * Tabulates each row's squares and values, so that weighted squared distances to all rows are one
 * matrix product.
 */
static const float *distance_matrix(const Loader *loader, const int32_t *table, int rows)
{
    float *matrix = table ? loader_alloc(loader, rows, TERMS * sizeof *matrix) : NULL;
    for (int row = 0; matrix && row < rows; row++) {
        for (int i = 0; i < FRAME_HOPS; i++) {
            const float value = fixed_to_float(table[row * FRAME_HOPS + i]);
            matrix[packed_f32_index(row, i, TERMS)] = value * value;
            matrix[packed_f32_index(row, FRAME_HOPS + i, TERMS)] = value;
        }
    }
    return matrix;
}

void quantizer_load(Quantizer *quantizer, const Loader *loader)
{
    quantizer->kernels = &loader->engine->kernels;
    quantizer->contours = load_fixed(loader, "contours", CODEBOOK_SIZE, FRAME_HOPS);
    quantizer->corrections = load_fixed(loader, "corrections", CORRECTIONS, FRAME_HOPS);
    quantizer->contour_distances = distance_matrix(loader, quantizer->contours, CODEBOOK_SIZE);
    quantizer->correction_distances = distance_matrix(loader, quantizer->corrections, CORRECTIONS);
}

/* Finds the `count` nearest rows, nearest first. */
static void search(const Kernels *kernels, CodeCandidate *best, int count, const float *target,
                   const float *weight, const float *matrix, int rows)
{
    float terms[TERMS], errors[CODEBOOK_SIZE], common = 0;
    for (int i = 0; i < FRAME_HOPS; i++) {
        terms[i] = weight[i];
        terms[FRAME_HOPS + i] = -2 * weight[i] * target[i];
        common += weight[i] * target[i] * target[i];
    }
    kernels->matmul_f32(errors, terms, matrix, (ProductShape){1, rows, TERMS, rows});
    for (int i = 0; i < count; i++)
        best[i] = (CodeCandidate){INFINITY, 0};
    for (int row = 0; row < rows; row++) {
        const CodeCandidate next = {errors[row] + common, row};
        if (!(next.error < best[count - 1].error))
            continue;
        int place = count - 1;
        for (; place > 0 && next.error < best[place - 1].error; place--)
            best[place] = best[place - 1];
        best[place] = next;
    }
}

void quantize_pitch(const Quantizer *quantizer, uint16_t *codes, const float pitch[FRAME_HOPS],
                    const float weight[FRAME_HOPS])
{
    float target[FRAME_HOPS], least = INFINITY;
    for (int i = 0; i < FRAME_HOPS; i++)
        target[i] = pitch[i] - PITCH_CENTRE;
    CodeCandidate paths[SEARCH_PATHS];
    search(quantizer->kernels, paths, SEARCH_PATHS, target, weight, quantizer->contour_distances,
           CODEBOOK_SIZE);
    for (int path = 0; path < SEARCH_PATHS; path++) {
        float rest[FRAME_HOPS];
        for (int i = 0; i < FRAME_HOPS; i++)
            rest[i] =
                target[i] - fixed_to_float(quantizer->contours[paths[path].row * FRAME_HOPS + i]);
        CodeCandidate correction;
        search(quantizer->kernels, &correction, 1, rest, weight, quantizer->correction_distances,
               CORRECTIONS);
        if (path == 0 || correction.error < least) {
            least = correction.error;
            codes[0] = paths[path].row;
            codes[1] = correction.row * LEVELS;
        }
    }
}

float rounding_value(const Rounding *rounding, int index)
{
    const float *taken = rounding->outputs + VALUES;
    const float target =
        rounding->outputs[index] + (1 + GATE_GAIN * taken[index]) * rounding->owed[index];
    /* 1.99 tanh(0.7 target), by a cheaper function. */
    return 1.99f - 3.98f / (1 + expf(1.4f * target));
}

void rounding_settle(Rounding *restrict rounding, int index, float value, int digit)
{
    const float *passed = rounding->outputs + 2 * VALUES;
    const float *feedback = rounding->feedback + index * VALUES;
    const float error = ((float)digit - 1.5f - value) * (1 + GATE_GAIN * passed[index]);
    for (int later = index + 1; later < VALUES; later++)
        rounding->owed[later] += FEEDBACK_GAIN * error * feedback[later];
}

WIDE_LOOPS void quantize_values(uint16_t *codes, const float *outputs, const float *feedback)
{
    Rounding rounding = {.outputs = outputs, .feedback = feedback};
    memset(codes + PROSODY_CODES, 0, VALUE_CODES * sizeof *codes);
    for (int i = 0; i < VALUES; i++) {
        const float value = rounding_value(&rounding, i);
        const int digit = (value >= -1) + (value >= 0) + (value >= 1);
        codes[PROSODY_CODES + i / DIGITS] |= digit << 2 * (i % DIGITS);
        rounding_settle(&rounding, i, value, digit);
    }
}

int32_t clamp_pitch(int32_t pitch)
{
    return fixed_clamp(pitch, -16 * FIXED_ONE / 10, 17 * FIXED_ONE / 10);
}

void dequantize_frame(const Quantizer *quantizer, Frame *frame, const uint16_t *codes,
                      int codebooks)
{
    *frame = (Frame){.level = codes[1] % LEVELS * FIXED_ONE, .codebooks = codebooks};
    const int32_t *contour = quantizer->contours + codes[0] * FRAME_HOPS;
    const int32_t *correction = quantizer->corrections + codes[1] / LEVELS * FRAME_HOPS;
    for (int i = 0; i < FRAME_HOPS; i++)
        frame->pitch[i] = clamp_pitch(contour[i] + correction[i]);
    int32_t *value = frame->values;
    for (int code = PROSODY_CODES; code < codebooks; code++)
        for (int digit = 0, rest = codes[code]; digit < DIGITS; digit++, rest /= DIGIT_BASE)
            *value++ = rest % DIGIT_BASE * FIXED_ONE - 3 * FIXED_ONE / 2;
}

void frame_pitch(const Frame *frame, float pitch[FRAME_HOPS])
{
    for (int i = 0; i < FRAME_HOPS; i++)
        pitch[i] = fixed_to_float(frame->pitch[i]) + PITCH_CENTRE;
}

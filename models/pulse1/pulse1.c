#include "models/pulse1/pulse1.h"

#include "dsp/kernels/fixed.h"

enum { SEARCH_PATHS = 8, TERMS = 2 * FRAME_HOPS };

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

static const void *load_tables(const Loader *loader)
{
    PitchTables *tables = loader_alloc(loader, 1, sizeof *tables);
    if (!tables)
        return NULL;
    tables->kernels = &loader->engine->kernels;
    tables->contours = load_fixed(loader, "contours", CODEBOOK_SIZE, FRAME_HOPS);
    tables->corrections = load_fixed(loader, "corrections", CORRECTIONS, FRAME_HOPS);
    tables->contour_distances = distance_matrix(loader, tables->contours, CODEBOOK_SIZE);
    tables->correction_distances = distance_matrix(loader, tables->corrections, CORRECTIONS);
    return tables;
}

/* Keeps a pitch within PITCH_MIN and PITCH_MAX. */
static int32_t clamp_pitch(int32_t pitch)
{
    return fixed_clamp(pitch, -16 * FIXED_ONE / 10, 17 * FIXED_ONE / 10);
}

static void dequantize(const void *pitch_tables, FrameParams *frame, const uint16_t *codes,
                       int codebooks)
{
    const PitchTables *tables = pitch_tables;
    *frame = (FrameParams){.level = codes[1] % LEVELS * FIXED_ONE, .codebooks = codebooks};
    const int32_t *contour = tables->contours + codes[0] * FRAME_HOPS;
    const int32_t *correction = tables->corrections + codes[1] / LEVELS * FRAME_HOPS;
    for (int i = 0; i < FRAME_HOPS; i++)
        frame->pitch[i] = clamp_pitch(contour[i] + correction[i]);
    dequantize_values(frame->values, codes + PROSODY_CODES, codebooks - PROSODY_CODES);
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

/* A two-stage vector quantiser, searched jointly over the best contours. Sets a level of 0. */
static void quantize_pitch(const PitchTables *tables, uint16_t *codes,
                           const float pitch[FRAME_HOPS], const float weight[FRAME_HOPS])
{
    float target[FRAME_HOPS], least = INFINITY;
    for (int i = 0; i < FRAME_HOPS; i++)
        target[i] = pitch[i] - PITCH_CENTRE;
    CodeCandidate paths[SEARCH_PATHS];
    search(tables->kernels, paths, SEARCH_PATHS, target, weight, tables->contour_distances,
           CODEBOOK_SIZE);
    for (int path = 0; path < SEARCH_PATHS; path++) {
        float rest[FRAME_HOPS];
        for (int i = 0; i < FRAME_HOPS; i++)
            rest[i] =
                target[i] - fixed_to_float(tables->contours[paths[path].row * FRAME_HOPS + i]);
        CodeCandidate correction;
        search(tables->kernels, &correction, 1, rest, weight, tables->correction_distances,
               CORRECTIONS);
        if (path == 0 || correction.error < least) {
            least = correction.error;
            codes[0] = paths[path].row;
            codes[1] = correction.row * LEVELS;
        }
    }
}

/* The rest of the analysis uses the pitch that the decoder will have. */
static void code_pitch(const void *tables, EncoderFrame *frame, const float weight[FRAME_HOPS])
{
    FrameParams coded;
    quantize_pitch(tables, frame->codes, frame->pitch, weight);
    dequantize(tables, &coded, frame->codes, PROSODY_CODES);
    for (int i = 0; i < FRAME_HOPS; i++)
        frame->pitch[i] = fixed_to_float(coded.pitch[i]) + PITCH_CENTRE;
}

static void code_prosody(const void *tables, EncoderFrame *frame, Prosody *prosody)
{
    FrameParams coded;
    frame->codes[1] += frame->spectrogram.level;
    dequantize(tables, &coded, frame->codes, PROSODY_CODES);
    describe_prosody(prosody, frame->context, &coded);
}

int free_values(float depth)
{
    enum { PAUSE_DEPTH = 6, PAUSE_VALUES = 4 * DIGITS };
    return depth >= PAUSE_DEPTH ? PAUSE_VALUES : VALUES;
}

static void fill_pause(EncoderFrame *frame)
{
    for (int code = PROSODY_CODES + free_values(frame->depth) / DIGITS; code < CODEBOOKS; code++)
        frame->codes[code] = PAUSE_CODE;
}

static void describe_for_decoder(Cell *features, const FrameParams *frame, Prosody *prosody)
{
    features->real = frame->lost ? 1 : 0;
    describe_prosody(prosody, features + 1, frame);
}

static void describe_for_heads(int32_t *feature, const FrameParams *frame)
{
    for (int i = 0; i < FRAME_HOPS; i++)
        *feature++ = 2 * frame->pitch[i];
    *feature++ = frame->level / 2 - 5 * FIXED_ONE;
    for (int code = PROSODY_CODES; code < CODEBOOKS; code++)
        *feature++ = code >= frame->codebooks ? FIXED_ONE : 0;
    *feature++ = frame->lost ? FIXED_ONE : 0;
    *feature = FIXED_ONE;
}

/* The heads run only when a frame is lost, over the last few frames. */
static void conceal(FrameParams *frame, const FrameParams *history, int count, HeadsState *heads)
{
    heads_read(heads, NULL);
    for (int i = 0; i < count; i++)
        heads_read(heads, &history[i]);
    const FrameParams *last = &history[count - 1];
    const int32_t *values = heads_forecast(heads);
    const int32_t *pitch_change = values + VALUES, level_change = pitch_change[FRAME_HOPS];
    *frame = (FrameParams){.codebooks = last->codebooks, .lost = true};
    for (int i = 0; i < (last->codebooks - PROSODY_CODES) * DIGITS; i++)
        frame->values[i] = fixed_clamp(values[i], -2 * FIXED_ONE, 2 * FIXED_ONE);
    for (int i = 0; i < FRAME_HOPS; i++)
        frame->pitch[i] = clamp_pitch(last->pitch[FRAME_HOPS - 1] + pitch_change[i] / 8);
    frame->level = fixed_clamp(last->level + level_change, 0, (LEVELS - 1) * FIXED_ONE);
}

const Scheme pulse1_scheme = {
    .heads = {.prosody_codes = PROSODY_CODES,
              .prosody = {{1, CODEBOOK_SIZE, {CODEBOOK_SIZE}},
                          {2, LEVELS + CORRECTIONS, {LEVELS, CORRECTIONS}}},
              .first_hinted = 1,
              .features = FRAME_HOPS + 1 + VALUES / DIGITS + 2,
              .forecast_size = VALUES + FRAME_HOPS + 1,
              .describe = describe_for_heads},
    .load_tables = load_tables,
    .dequantize = dequantize,
    .context_size = PROSODY_FEATURES,
    .code_pitch = code_pitch,
    .code_prosody = code_prosody,
    .revise_codes = fill_pause,
    .decoder_features = 1 + PROSODY_FEATURES,
    .describe = describe_for_decoder,
    .conceal = conceal,
};

#include "models/voice/sampler.h"

#include <math.h>
#include <string.h>

#include "dsp/kernels/fixed.h"
#include "dsp/random.h"

/*
 * Standard deviations around the target: in octaves for each hop, in levels and in digits. Wider
 * ones make words less intelligible, since the heads do not know the text.
 */
#define PITCH_SPREAD 0.02f
#define LEVEL_SPREAD 0.15f
#define VALUE_SPREAD 0.15f

/* The fields of a frame, in the order in which the heads ask for them. */
enum { FIELD_CONTOUR, FIELD_LEVEL, FIELD_CORRECTION, FIELD_FIRST_VALUE };

typedef struct {
    Sampler *sampler;
    const FrameTarget *target;
    int field;
    int prosody[FIELD_FIRST_VALUE];
    float pitch_left[FRAME_HOPS]; /* the target less the rows chosen so far */
    Rounding rounding;
    int free_values; /* values from this index on are PAUSE_DIGIT */
} Draw;

void sampler_init(Sampler *sampler, const VoiceModel *model, Arena *arena)
{
    *sampler = (Sampler){.model = model};
    heads_state_init(&sampler->heads, &model->codec.heads, arena);
    stage_state_init(&sampler->values, &model->frames, 1, arena);
}

void sampler_begin(Sampler *sampler, uint64_t *random)
{
    sampler->random = random;
    sampler->frames = 0;
    sampler->prosody = (Prosody){0};
    stage_reset(&sampler->values);
}

/* Samples a choice. `errors` holds squared distances from the target, and is overwritten. */
static int pick(uint64_t *random, const uint32_t *cumulative, float *errors, int count,
                float spread)
{
    float least = errors[0], total = 0, *weights = errors;
    for (int i = 1; i < count; i++)
        least = errors[i] < least ? errors[i] : least;
    int choice = 0;
    for (int i = 0; i < count; i++) {
        const float closeness = expf(fmaxf((least - errors[i]) / (2 * spread * spread), -40));
        total += weights[i] = (float)(cumulative[i + 1] - cumulative[i]) * closeness;
        choice = weights[i] > weights[choice] ? i : choice;
    }
    if (!*random)
        return choice;
    float left = total * (float)random_fraction(random);
    for (int i = 0; i < count; i++)
        if ((left -= weights[i]) < 0)
            return i;
    return choice;
}

static int pick_pitch(Draw *draw, const uint32_t *cumulative, const int32_t *table, int rows)
{
    float errors[CODEBOOK_SIZE] = {0};
    for (int row = 0; row < rows; row++) {
        for (int hop = 0; hop < FRAME_HOPS; hop++) {
            const float away =
                fixed_to_float(table[row * FRAME_HOPS + hop]) - draw->pitch_left[hop];
            errors[row] += away * away;
        }
    }
    const int row = pick(draw->sampler->random, cumulative, errors, rows, PITCH_SPREAD);
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        draw->pitch_left[hop] -= fixed_to_float(table[row * FRAME_HOPS + hop]);
    return row;
}

static int pick_near(Draw *draw, const uint32_t *cumulative, int count, float target, float spread)
{
    float errors[LEVELS] = {0};
    for (int i = 0; i < count; i++)
        errors[i] = ((float)i - target) * ((float)i - target);
    return pick(draw->sampler->random, cumulative, errors, count, spread);
}

/* The values are relative to the pitch and the level, so their stage runs once those are drawn. */
static void predict_values(Draw *draw)
{
    Sampler *sampler = draw->sampler;
    const int *fields = draw->prosody;
    const uint16_t codes[] = {fields[FIELD_CONTOUR],
                              fields[FIELD_LEVEL] + LEVELS * fields[FIELD_CORRECTION]};
    FrameParams frame;
    pulse1_scheme.dequantize(sampler->model->codec.tables, &frame, codes, PROSODY_CODES);
    Cell *token = stage_input(&sampler->values, 0);
    for (int hop = 0; hop < FRAME_HOPS; hop++, token += HOP_TOKEN)
        memcpy(token, draw->target->tokens[hop], HOP_TOKEN * sizeof *token);
    describe_prosody(&sampler->prosody, token, &frame);
    stage_step(&sampler->values);
    draw->rounding = (Rounding){.count = VALUES,
                                .outputs = &stage_output(&sampler->values, 0)->real,
                                .feedback = sampler->model->feedback};
    draw->free_values = free_values(sampler->prosody.peak - sampler->prosody.level);
}

static int pick_digit(Draw *draw, const uint32_t *cumulative, int index)
{
    if (index == 0)
        predict_values(draw);
    if (index >= draw->free_values)
        return PAUSE_DIGIT;
    const float value = rounding_value(&draw->rounding, index);
    const int digit = pick_near(draw, cumulative, DIGIT_BASE, value + 1.5f, VALUE_SPREAD);
    rounding_settle(&draw->rounding, index, value, digit);
    return digit;
}

/* Level 0 would be silence. */
static int pick_level(Draw *draw, const uint32_t *cumulative)
{
    return 1 + pick_near(draw, cumulative + 1, LEVELS - 1, draw->target->level - 1, LEVEL_SPREAD);
}

static int choose(void *context, const uint32_t *cumulative, int count, int known)
{
    (void)known;
    Draw *draw = context;
    const PitchTables *tables = draw->sampler->model->codec.tables;
    const int field = draw->field++;
    if (field >= FIELD_FIRST_VALUE)
        return pick_digit(draw, cumulative, field - FIELD_FIRST_VALUE);
    const int32_t *table = field == FIELD_CONTOUR ? tables->contours : tables->corrections;
    return draw->prosody[field] = field == FIELD_LEVEL ? pick_level(draw, cumulative)
                                                       : pick_pitch(draw, cumulative, table, count);
}

void sampler_draw(Sampler *sampler, uint16_t codes[CODEBOOKS], const FrameTarget *target)
{
    Draw draw = {.sampler = sampler, .target = target};
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        draw.pitch_left[hop] = target->pitch[hop] - PITCH_CENTRE;
    heads_read(&sampler->heads, sampler->frames++ % HEADS_MAX_FRAMES ? &sampler->previous : NULL);
    heads_choose_codes(&sampler->heads, codes, CODEBOOKS, choose, &draw);
    pulse1_scheme.dequantize(sampler->model->codec.tables, &sampler->previous, codes, CODEBOOKS);
}

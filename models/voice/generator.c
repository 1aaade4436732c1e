#include "models/voice/generator.h"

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

/* As in train/voice/network.py and speaking.py. */
#define TYPICAL_LOG_LENGTH 2.0f
#define TYPICAL_LEVEL 10.0f
#define SHORTEST 3.0f
#define LONGEST 40.0f
static const float silence_lengths[] = {[SYMBOL_START] = 6, [SYMBOL_PAUSE] = 20, [SYMBOL_END] = 16};

/* Random variation of each duration, as a fraction. The two pitch constants are in octaves. */
#define LENGTH_SPREAD 0.08f
#define PITCH_OFFSET_SPREAD 0.04f
#define QUESTION_RISE 0.6f

void generator_init(CodeGenerator *generator, const VoiceModel *model, Arena *arena)
{
    const int ahead = model->backwards.output.outputs;
    *generator =
        (CodeGenerator){.model = model, .row_size = ahead > TOKEN_STATE ? ahead : TOKEN_STATE};
    stage_state_init(&generator->backwards, &model->backwards, TEXT_STEP, arena);
    stage_state_init(&generator->forwards, &model->forwards, TEXT_STEP, arena);
    stage_state_init(&generator->hops, &model->hops, FRAME_HOPS, arena);
    sampler_init(&generator->sampler, model, arena);
    generator->rows = arena_alloc(arena, MAX_PHONEMES, generator->row_size * sizeof(Cell));
}

/* NaN becomes `least`. */
static float limit(float x, float least, float most)
{
    return fminf(fmaxf(x, least), most);
}

static Cell *row_of(const CodeGenerator *generator, int token)
{
    return generator->rows + token * generator->row_size;
}

static void describe_token(Cell *features, const PhonemeString *phonemes, int token)
{
    memset(features, 0, TOKEN_FEATURES * sizeof *features);
    for (int at = token - TOKEN_NEIGHBOURS; at <= token + TOKEN_NEIGHBOURS; at++) {
        if (at >= 0 && at < phonemes->count) {
            features[symbol_of(phonemes->tokens[at])].real = 1;
            for (int flag = 0; flag < TOKEN_FLAGS; flag++)
                features[SYMBOLS + flag].real = phonemes->tokens[at] & STRESSED << flag ? 1 : 0;
        }
        features += SYMBOLS + TOKEN_FLAGS;
    }
}

static void read_backwards(CodeGenerator *generator, const PhonemeString *phonemes)
{
    StageState *state = &generator->backwards;
    stage_reset(state);
    for (int left = phonemes->count; left > 0; left -= state->tokens) {
        state->tokens = left < TEXT_STEP ? left : TEXT_STEP;
        for (int i = 0; i < state->tokens; i++)
            describe_token(stage_input(state, i), phonemes, left - 1 - i);
        stage_step(state);
        for (int i = 0; i < state->tokens; i++)
            memcpy(row_of(generator, left - 1 - i), stage_output(state, i),
                   state->stage->output.outputs * sizeof(Cell));
    }
}

static void read_forwards(CodeGenerator *generator)
{
    StageState *state = &generator->forwards;
    stage_reset(state);
    for (int first = 0; first < generator->count; first += state->tokens) {
        state->tokens = generator->count - first < TEXT_STEP ? generator->count - first : TEXT_STEP;
        for (int i = 0; i < state->tokens; i++)
            memcpy(stage_input(state, i), row_of(generator, first + i),
                   state->stage->input.inputs * sizeof(Cell));
        stage_step(state);
        for (int i = 0; i < state->tokens; i++) {
            const Cell *outputs = stage_output(state, i);
            memcpy(row_of(generator, first + i), outputs, TOKEN_STATE * sizeof(Cell));
            generator->lengths[first + i] =
                limit(expf(outputs[TOKEN_STATE].real / 2 + TYPICAL_LOG_LENGTH), SHORTEST, LONGEST);
        }
    }
}

static float vary(uint64_t *random, float spread)
{
    return *random ? spread * (float)(2 * random_fraction(random) - 1) : 0;
}

/* A question rises from its last word's last stressed vowel, or else from that word's start. */
static void plan_durations(CodeGenerator *generator, const PhonemeString *phonemes,
                           uint64_t *random)
{
    float time = 0;
    generator->rise_start = INFINITY;
    for (int i = 0; i < phonemes->count; i++) {
        const Phoneme token = phonemes->tokens[i];
        if (phonemes->rises && token & (STRESSED | WORD_START))
            generator->rise_start = time;
        generator->rise_end = time;
        generator->lengths[i] = symbol_of(token) <= SYMBOL_END
                                    ? silence_lengths[symbol_of(token)]
                                    : generator->lengths[i] * (1 + vary(random, LENGTH_SPREAD));
        time += generator->lengths[i];
    }
    generator->duration = time;
}

void generator_begin(CodeGenerator *generator, const PhonemeString *phonemes, float speed,
                     float pitch, uint64_t *random)
{
    generator->count = phonemes->count;
    generator->speed = speed;
    generator->pitch_offset = log2f(pitch) + vary(random, PITCH_OFFSET_SPREAD);
    generator->hop = generator->token = 0;
    generator->token_start = generator->rise_base = 0;
    read_backwards(generator, phonemes);
    read_forwards(generator);
    plan_durations(generator, phonemes, random);
    stage_reset(&generator->hops);
    sampler_begin(&generator->sampler, random);
}

static float hop_time(const CodeGenerator *generator, int hop)
{
    return ((float)(generator->hop + hop) + 0.5f) * generator->speed;
}

static void describe_hop(CodeGenerator *generator, Cell *features, float time)
{
    const float *lengths = generator->lengths;
    while (generator->token + 1 < generator->count &&
           time >= generator->token_start + lengths[generator->token])
        generator->token_start += lengths[generator->token++];
    const int token = generator->token;
    memcpy(features, row_of(generator, token), TOKEN_STATE * sizeof *features);
    features += TOKEN_STATE;
    for (int at = token - 1; at <= token + 1; at++)
        features++->real =
            at >= 0 && at < generator->count ? 2 * (logf(lengths[at]) - TYPICAL_LOG_LENGTH) : 0;
    const float progress = limit((time - generator->token_start) / lengths[token], 0, 1);
    for (int i = 0; i < PROGRESS_POINTS; i++)
        features++->real = 3 * fmaxf(1 - fabsf(progress * (PROGRESS_POINTS - 1) - (float)i), 0);
    features->real = 2 * limit(log2f(generator->speed), -1, 1);
}

/* The training data has no questions, so their rising pitch is added by rule. */
static float question_pitch(CodeGenerator *generator, float pitch, float time)
{
    if (time <= generator->rise_start) {
        generator->rise_base = pitch;
        return pitch;
    }
    const float progress =
        limit((time - generator->rise_start) / (generator->rise_end - generator->rise_start), 0, 1);
    return generator->rise_base + QUESTION_RISE * progress;
}

static FrameTarget frame_target(CodeGenerator *generator)
{
    FrameTarget target;
    float power = 0;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        target.tokens[hop] = stage_output(&generator->hops, hop);
        const Cell *outputs = target.tokens[hop] + HOP_TOKEN;
        const float own = outputs[0].real / 4 + PITCH_CENTRE + generator->pitch_offset;
        target.pitch[hop] =
            limit(question_pitch(generator, own, hop_time(generator, hop)), PITCH_MIN, PITCH_MAX);
        power += exp2f(2 * limit(2 * outputs[1].real + TYPICAL_LEVEL, 0, LEVELS)) / FRAME_HOPS;
    }
    target.level = log2f(power) / 2;
    return target;
}

bool generator_next(CodeGenerator *generator, uint16_t codes[CODEBOOKS])
{
    if ((float)generator->hop * generator->speed >= generator->duration)
        return false;
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        describe_hop(generator, stage_input(&generator->hops, hop), hop_time(generator, hop));
    stage_step(&generator->hops);
    const FrameTarget target = frame_target(generator);
    sampler_draw(&generator->sampler, codes, &target);
    generator->hop += FRAME_HOPS;
    return true;
}

void silent_frame(uint16_t codes[CODEBOOKS])
{
    for (int code = 0; code < CODEBOOKS; code++)
        codes[code] = code < PROSODY_CODES ? 0 : PAUSE_CODE;
}

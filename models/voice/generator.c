#include "models/voice/generator.h"

#include <math.h>
#include <string.h>

#include "dsp/random.h"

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
                     uint64_t *random)
{
    generator->count = phonemes->count;
    generator->speed = speed;
    generator->pitch_offset = vary(random, PITCH_OFFSET_SPREAD);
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

#include "models/voice/utterance.h"

#include <math.h>
#include <string.h>

#include "dsp/random.h"

/* As in train/voice/network.py and speaking.py. */
#define TYPICAL_LOG_LENGTH 2.0f
#define TYPICAL_LEVEL 10.0f
#define SHORTEST 3.0f
#define LONGEST 40.0f
static const float silence_lengths[] = {[SYMBOL_START] = 6, [SYMBOL_PAUSE] = 20, [SYMBOL_END] = 16};

/* A share of each length, and then octaves. */
#define LENGTH_SPREAD 0.08f
#define KEY_SPREAD 0.04f
#define QUESTION_RISE 0.6f

void utterance_init(Utterance *utterance, const VoiceModel *model, Arena *arena)
{
    const int ahead = model->backwards.output.outputs;
    *utterance = (Utterance){.model = model, .row_size = ahead > TOKEN_STATE ? ahead : TOKEN_STATE};
    stage_state_init(&utterance->backwards, &model->backwards, TEXT_STEP, arena);
    stage_state_init(&utterance->forwards, &model->forwards, TEXT_STEP, arena);
    stage_state_init(&utterance->hops, &model->hops, FRAME_HOPS, arena);
    sampler_init(&utterance->sampler, model, arena);
    utterance->rows = arena_alloc(arena, MAX_PHONEMES, utterance->row_size * sizeof(Cell));
}

/* NaN becomes `least`. */
static float limit(float x, float least, float most)
{
    return fminf(fmaxf(x, least), most);
}

static Cell *row_of(const Utterance *utterance, int token)
{
    return utterance->rows + token * utterance->row_size;
}

static void describe_token(Cell *features, const Script *script, int token)
{
    memset(features, 0, TOKEN_FEATURES * sizeof *features);
    for (int at = token - TOKEN_NEIGHBOURS; at <= token + TOKEN_NEIGHBOURS; at++) {
        if (at >= 0 && at < script->count) {
            features[symbol_of(script->tokens[at])].real = 1;
            for (int flag = 0; flag < TOKEN_FLAGS; flag++)
                features[SYMBOLS + flag].real = script->tokens[at] & STRESSED << flag ? 1 : 0;
        }
        features += SYMBOLS + TOKEN_FLAGS;
    }
}

static void read_backwards(Utterance *utterance, const Script *script)
{
    StageState *state = &utterance->backwards;
    stage_reset(state);
    for (int left = script->count; left > 0; left -= state->tokens) {
        state->tokens = left < TEXT_STEP ? left : TEXT_STEP;
        for (int i = 0; i < state->tokens; i++)
            describe_token(stage_input(state, i), script, left - 1 - i);
        stage_step(state);
        for (int i = 0; i < state->tokens; i++)
            memcpy(row_of(utterance, left - 1 - i), stage_output(state, i),
                   state->stage->output.outputs * sizeof(Cell));
    }
}

static void read_forwards(Utterance *utterance)
{
    StageState *state = &utterance->forwards;
    stage_reset(state);
    for (int first = 0; first < utterance->count; first += state->tokens) {
        state->tokens = utterance->count - first < TEXT_STEP ? utterance->count - first : TEXT_STEP;
        for (int i = 0; i < state->tokens; i++)
            memcpy(stage_input(state, i), row_of(utterance, first + i),
                   state->stage->input.inputs * sizeof(Cell));
        stage_step(state);
        for (int i = 0; i < state->tokens; i++) {
            const Cell *outputs = stage_output(state, i);
            memcpy(row_of(utterance, first + i), outputs, TOKEN_STATE * sizeof(Cell));
            utterance->lengths[first + i] =
                limit(expf(outputs[TOKEN_STATE].real / 2 + TYPICAL_LOG_LENGTH), SHORTEST, LONGEST);
        }
    }
}

static float vary(uint64_t *random, float spread)
{
    return *random ? spread * (float)(2 * random_fraction(random) - 1) : 0;
}

/* A question rises from its last word's last stressed vowel, or else from that word's start. */
static void plan_time(Utterance *utterance, const Script *script, uint64_t *random)
{
    float time = 0;
    utterance->rise_start = INFINITY;
    for (int i = 0; i < script->count; i++) {
        const Phoneme token = script->tokens[i];
        if (script->rises && token & (STRESSED | WORD_START))
            utterance->rise_start = time;
        utterance->rise_end = time;
        utterance->lengths[i] = symbol_of(token) <= SYMBOL_END
                                    ? silence_lengths[symbol_of(token)]
                                    : utterance->lengths[i] * (1 + vary(random, LENGTH_SPREAD));
        time += utterance->lengths[i];
    }
    utterance->duration = time;
}

void utterance_begin(Utterance *utterance, const Script *script, float speed, uint64_t *random)
{
    utterance->count = script->count;
    utterance->speed = speed;
    utterance->key = vary(random, KEY_SPREAD);
    utterance->hop = utterance->token = 0;
    utterance->token_start = utterance->rise_base = 0;
    read_backwards(utterance, script);
    read_forwards(utterance);
    plan_time(utterance, script, random);
    stage_reset(&utterance->hops);
    sampler_begin(&utterance->sampler, random);
}

static float hop_time(const Utterance *utterance, int hop)
{
    return ((float)(utterance->hop + hop) + 0.5f) * utterance->speed;
}

static void describe_hop(Utterance *utterance, Cell *features, float time)
{
    const float *lengths = utterance->lengths;
    while (utterance->token + 1 < utterance->count &&
           time >= utterance->token_start + lengths[utterance->token])
        utterance->token_start += lengths[utterance->token++];
    const int token = utterance->token;
    memcpy(features, row_of(utterance, token), TOKEN_STATE * sizeof *features);
    features += TOKEN_STATE;
    for (int at = token - 1; at <= token + 1; at++)
        features++->real =
            at >= 0 && at < utterance->count ? 2 * (logf(lengths[at]) - TYPICAL_LOG_LENGTH) : 0;
    const float progress = limit((time - utterance->token_start) / lengths[token], 0, 1);
    for (int i = 0; i < PROGRESS_POINTS; i++)
        features++->real = 3 * fmaxf(1 - fabsf(progress * (PROGRESS_POINTS - 1) - (float)i), 0);
    features->real = 2 * limit(log2f(utterance->speed), -1, 1);
}

/* The recordings hold no questions, so the rise is a rule. It replaces a statement's fall. */
static float inflect(Utterance *utterance, float pitch, float time)
{
    if (time <= utterance->rise_start) {
        utterance->rise_base = pitch;
        return pitch;
    }
    const float progress =
        limit((time - utterance->rise_start) / (utterance->rise_end - utterance->rise_start), 0, 1);
    return utterance->rise_base + QUESTION_RISE * progress;
}

static Aim take_aim(Utterance *utterance)
{
    Aim aim;
    float power = 0;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        aim.tokens[hop] = stage_output(&utterance->hops, hop);
        const Cell *outputs = aim.tokens[hop] + HOP_TOKEN;
        const float own = outputs[0].real / 4 + PITCH_CENTRE + utterance->key;
        aim.pitch[hop] =
            limit(inflect(utterance, own, hop_time(utterance, hop)), PITCH_MIN, PITCH_MAX);
        power += exp2f(2 * limit(2 * outputs[1].real + TYPICAL_LEVEL, 0, LEVELS)) / FRAME_HOPS;
    }
    aim.level = log2f(power) / 2;
    return aim;
}

bool utterance_next(Utterance *utterance, uint16_t codes[CODEBOOKS])
{
    if ((float)utterance->hop * utterance->speed >= utterance->duration)
        return false;
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        describe_hop(utterance, stage_input(&utterance->hops, hop), hop_time(utterance, hop));
    stage_step(&utterance->hops);
    const Aim aim = take_aim(utterance);
    sampler_draw(&utterance->sampler, codes, &aim);
    utterance->hop += FRAME_HOPS;
    return true;
}

void silent_frame(uint16_t codes[CODEBOOKS])
{
    for (int code = 0; code < CODEBOOKS; code++)
        codes[code] = code < PROSODY_CODES ? 0 : PAUSE_CODE;
}

#include "models/pulse/heads.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "models/nn/stage_loader.h"

enum {
    FORECAST = VALUES + FRAME_HOPS + 1,
    FEATURES = FORECAST + VALUE_CODES + 2,
    PROSODY_HINTS = LEVELS + CORRECTIONS,
    HINTS = PROSODY_HINTS + VALUES * DIGIT_BASE,
};

typedef struct {
    int count, symbols;
    int sizes[DIGITS];
} Fields;

static const Fields *fields_of(int code)
{
    static const Fields layouts[] = {
        {1, CODEBOOK_SIZE, {CODEBOOK_SIZE}},
        {2, LEVELS + CORRECTIONS, {LEVELS, CORRECTIONS}},
        {DIGITS, DIGITS * DIGIT_BASE, {DIGIT_BASE, DIGIT_BASE, DIGIT_BASE, DIGIT_BASE, DIGIT_BASE}},
    };
    return &layouts[code < PROSODY_CODES ? code : PROSODY_CODES];
}

static void load_code_head(CodeHead *head, const Loader *loader, int code, int width)
{
    const Name name = name_format("heads.codes.%d", code);
    const int symbols = fields_of(code)->symbols;
    linear_load(&head->logits, loader, name_format("%s.logits", name.text).text, width, symbols);
    head->embedding =
        load_fixed(loader, name_format("%s.embedding", name.text).text, symbols, width);
    if (fields_of(code)->count > 1)
        head->pairs = load_fixed(loader, name_format("%s.pairs", name.text).text, symbols, symbols);
}

void heads_load(Heads *heads, const Loader *any_precision)
{
    const Loader loader = loader_at(any_precision, PRECISION_FIXED);
    *heads = (Heads){0};
    stage_load(&heads->frames, &loader, "heads.frames", 1, FEATURES, 0);
    heads->width = heads->frames.output.outputs - HINTS - FORECAST;
    if (heads->width < 1)
        error_describe(loader.error, "stage heads.frames has too few outputs");
    stage_load(&heads->local, &loader, "heads.local", 1, heads->width + CODEBOOKS, heads->width);
    if (heads->local.window.length < CODEBOOKS)
        error_describe(loader.error, "the window of stage heads.local does not cover a frame");
    if (heads->local.rope.size != heads->frames.rope.size)
        error_describe(loader.error, "the two stages of the heads differ in head size");
    heads->frames.rope.table = heads->local.rope.table =
        load_cells(&loader, "heads.rotations", HEADS_MAX_FRAMES, heads->frames.rope.size);
    for (int code = 0; code < CODEBOOKS; code++)
        load_code_head(&heads->codes[code], &loader, code, heads->width);
}

void heads_state_init(HeadsState *state, const Heads *heads, Arena *arena)
{
    state->heads = heads;
    stage_batch_init(&state->frames, &heads->frames, 1, HEADS_BATCH, arena);
    stage_state_init(&state->local, &heads->local, CODEBOOKS, arena);
    state->logits = arena_alloc(arena, CODEBOOK_SIZE, sizeof *state->logits);
    state->narrow = arena_alloc(arena, PADDED(heads->width), sizeof *state->narrow);
}

static void describe_frame(int32_t *feature, const Frame *frame)
{
    for (int i = 0; i < VALUES; i++)
        *feature++ = frame->values[i];
    for (int i = 0; i < FRAME_HOPS; i++)
        *feature++ = 2 * frame->pitch[i];
    *feature++ = frame->level / 2 - 5 * FIXED_ONE;
    for (int code = PROSODY_CODES; code < CODEBOOKS; code++)
        *feature++ = code >= frame->codebooks ? FIXED_ONE : 0;
    *feature++ = frame->lost ? FIXED_ONE : 0;
    *feature = FIXED_ONE;
}

static void step_frames(HeadsState *state, int count)
{
    state->frames.steps = count;
    state->current = 0;
    stage_step(&state->frames);
}

void heads_read(HeadsState *state, const Frame *previous)
{
    Cell *token = stage_input(&state->frames, 0);
    if (previous) {
        describe_frame(&token->fixed, previous);
    } else {
        memset(token, 0, FEATURES * sizeof *token);
        stage_reset(&state->frames);
    }
    step_frames(state, 1);
}

void heads_read_ahead(HeadsState *state, const Frame *previous, int count)
{
    for (int i = 0; i < count; i++)
        describe_frame(&stage_input(&state->frames, i)->fixed, &previous[i]);
    step_frames(state, count);
}

/* The global stage's outputs: the local stage's context, hints, and the forecast. */
static const int32_t *hints_of(const HeadsState *state)
{
    return &stage_output(&state->frames, state->current)[state->heads->width].fixed;
}

/* Chooses one code's fields, given the local stage's output for it. */
static int choose_fields(HeadsState *state, const Cell *hidden, int code, int known,
                         FieldChooser choose, void *context)
{
    const CodeHead *head = &state->heads->codes[code];
    const Fields *fields = fields_of(code);
    const FixedKernels *kernels = &head->logits.engine->kernels.fixed;
    int32_t *logits = &state->logits->fixed;
    linear_apply(&head->logits, state->logits, hidden, 1, state->narrow);
    if (code > 0) {
        const int skipped = code > 1 ? PROSODY_HINTS + (code - PROSODY_CODES) * fields->symbols : 0;
        kernels->add(logits, hints_of(state) + skipped, fields->symbols);
    }
    int chosen = 0;
    for (int field = 0, first = 0, unit = 1; field < fields->count; field++) {
        const int size = fields->sizes[field];
        uint32_t cumulative[CODEBOOK_SIZE + 1];
        fixed_frequencies(kernels, cumulative, logits + first, size);
        const int choice = choose(context, cumulative, size, known / unit % size);
        const int row = (first + choice) * fields->symbols;
        first += size;
        if (head->pairs)
            kernels->add(logits + first, head->pairs + row + first, fields->symbols - first);
        chosen += choice * unit;
        unit *= size;
    }
    return chosen;
}

/* A code's input is the context, the embeddings of all earlier codes, and a position embedding. */
static void build_token(HeadsState *state, Cell *token, const Cell *before, int code,
                        const uint16_t *codes)
{
    const Heads *heads = state->heads;
    memmove(token, code ? before : stage_output(&state->frames, state->current),
            heads->width * sizeof *token);
    for (int place = 0; place < CODEBOOKS; place++)
        token[heads->width + place].fixed = place == code ? FIXED_ONE : 0;
    if (code == 0)
        return;
    const Fields *fields = fields_of(code - 1);
    for (int field = 0, first = 0, rest = codes[code - 1]; field < fields->count; field++) {
        const int size = fields->sizes[field];
        const int32_t *embedding =
            heads->codes[code - 1].embedding + (first + rest % size) * heads->width;
        heads->local.engine->kernels.fixed.add(&token->fixed, embedding, heads->width);
        first += size;
        rest /= size;
    }
}

void heads_choose_codes(HeadsState *state, uint16_t *codes, int codebooks, FieldChooser choose,
                        void *context)
{
    StageState *local = &state->local;
    stage_reset(local);
    local->tokens = 1;
    for (int code = 0; code < codebooks; code++) {
        build_token(state, stage_input(local, 0), stage_input(local, 0), code, codes);
        stage_step(local);
        codes[code] = choose_fields(state, stage_output(local, 0), code, 0, choose, context);
    }
}

void heads_follow_codes(HeadsState *state, const uint16_t *codes, int codebooks,
                        FieldChooser choose, void *context)
{
    StageState *local = &state->local;
    stage_reset(local);
    local->tokens = codebooks;
    for (int code = 0; code < codebooks; code++)
        build_token(state, stage_input(local, code), stage_input(local, code ? code - 1 : 0), code,
                    codes);
    stage_step(local);
    for (int code = 0; code < codebooks; code++)
        choose_fields(state, stage_output(local, code), code, codes[code], choose, context);
}

void heads_forecast(const HeadsState *state, Frame *next, const Frame *previous)
{
    const int32_t *values = hints_of(state) + HINTS;
    const int32_t *pitch_change = values + VALUES, level_change = pitch_change[FRAME_HOPS];
    *next = (Frame){.codebooks = previous->codebooks, .lost = true};
    for (int i = 0; i < (previous->codebooks - PROSODY_CODES) * DIGITS; i++)
        next->values[i] = fixed_clamp(values[i], -2 * FIXED_ONE, 2 * FIXED_ONE);
    for (int i = 0; i < FRAME_HOPS; i++)
        next->pitch[i] = clamp_pitch(previous->pitch[FRAME_HOPS - 1] + pitch_change[i] / 8);
    next->level = fixed_clamp(previous->level + level_change, 0, (LEVELS - 1) * FIXED_ONE);
}

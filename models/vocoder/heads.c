#include "models/vocoder/heads.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "models/nn/stage_loader.h"

static int count_values(const HeadsLayout *layout)
{
    return (CODEBOOKS - layout->prosody_codes) * DIGITS;
}

/* Places each code's hints at the end of the `outputs`, and returns how many are left before. */
static int lay_out_codes(Heads *heads, int outputs)
{
    static const Fields digits = {
        DIGITS, DIGITS * DIGIT_BASE, {DIGIT_BASE, DIGIT_BASE, DIGIT_BASE, DIGIT_BASE, DIGIT_BASE}};
    const HeadsLayout *layout = heads->layout;
    for (int code = CODEBOOKS - 1; code >= 0; code--) {
        CodeHead *head = &heads->codes[code];
        head->fields = code < layout->prosody_codes ? &layout->prosody[code] : &digits;
        if (code >= layout->first_hinted)
            head->hints = outputs -= head->fields->symbols;
    }
    return outputs;
}

static void load_code_head(Heads *heads, const Loader *loader, int code)
{
    CodeHead *head = &heads->codes[code];
    const Name name = name_format("heads.codes.%d", code);
    const int symbols = head->fields->symbols, width = heads->width;
    if (code >= heads->layout->first_local)
        linear_load(&head->logits, loader, name_format("%s.logits", name.text).text, width,
                    symbols);
    head->embedding =
        load_fixed(loader, name_format("%s.embedding", name.text).text, symbols, width);
    if (head->fields->count > 1)
        head->pairs = load_fixed(loader, name_format("%s.pairs", name.text).text, symbols, symbols);
}

void heads_load(Heads *heads, const HeadsLayout *layout, const Loader *any_precision)
{
    const Loader loader = loader_at(any_precision, PRECISION_FIXED);
    const int places = CODEBOOKS - layout->first_local;
    *heads = (Heads){.layout = layout};
    stage_load(&heads->frames, &loader, "heads.frames", 1, count_values(layout) + layout->features,
               0);
    heads->width = lay_out_codes(heads, heads->frames.output.outputs - layout->forecast_size);
    if (heads->width < 1)
        error_describe(loader.error, "stage heads.frames has too few outputs");
    stage_load(&heads->local, &loader, "heads.local", 1, heads->width + places, heads->width);
    if (heads->local.window.length < places)
        error_describe(loader.error, "the window of stage heads.local does not cover a frame");
    if (heads->local.rope.size != heads->frames.rope.size)
        error_describe(loader.error, "the two stages of the heads differ in head size");
    heads->frames.rope.table = heads->local.rope.table =
        load_cells(&loader, "heads.rotations", HEADS_MAX_FRAMES, heads->frames.rope.size);
    for (int code = 0; code < CODEBOOKS; code++)
        load_code_head(heads, &loader, code);
}

void heads_state_init(HeadsState *state, const Heads *heads, Arena *arena)
{
    state->heads = heads;
    stage_batch_init(&state->frames, &heads->frames, 1, HEADS_BATCH, arena);
    stage_state_init(&state->local, &heads->local, CODEBOOKS - heads->layout->first_local, arena);
    state->logits = arena_alloc(arena, CODEBOOK_SIZE, sizeof *state->logits);
    state->narrow = arena_alloc(arena, PADDED(heads->width), sizeof *state->narrow);
}

static void step_frames(HeadsState *state, int count)
{
    state->frames.steps = count;
    state->current = 0;
    stage_step(&state->frames);
}

void heads_read_ahead(HeadsState *state, const FrameParams *previous, int count)
{
    const HeadsLayout *layout = state->heads->layout;
    for (int i = 0; i < count; i++) {
        int32_t *token = &stage_input(&state->frames, i)->fixed;
        memcpy(token, previous[i].values, count_values(layout) * sizeof *token);
        layout->describe(token + count_values(layout), &previous[i]);
    }
    step_frames(state, count);
}

void heads_read(HeadsState *state, const FrameParams *previous)
{
    if (previous) {
        heads_read_ahead(state, previous, 1);
        return;
    }
    memset(stage_input(&state->frames, 0), 0, state->heads->frames.input.inputs * sizeof(Cell));
    stage_reset(&state->frames);
    state->first_code = 0;
    step_frames(state, 1);
}

/* The global stage's outputs: the local stage's context, the hints, and any forecast. */
static const int32_t *global_outputs(const HeadsState *state)
{
    return &stage_output(&state->frames, state->current)->fixed;
}

const int32_t *heads_forecast(const HeadsState *state)
{
    const Heads *heads = state->heads;
    return global_outputs(state) + heads->frames.output.outputs - heads->layout->forecast_size;
}

/* Chooses one code's fields. `token` is that of the local stage's output for it, if it has one. */
static int choose_fields(HeadsState *state, int token, int code, int known, FieldChooser choose,
                         void *context)
{
    const Heads *heads = state->heads;
    const CodeHead *head = &heads->codes[code];
    const Fields *fields = head->fields;
    const FixedKernels *kernels = &heads->local.engine->kernels.fixed;
    int32_t *logits = &state->logits->fixed;
    if (code >= heads->layout->first_local)
        linear_apply(&head->logits, state->logits, stage_output(&state->local, token), 1,
                     state->narrow);
    else
        memset(logits, 0, fields->symbols * sizeof *logits);
    if (code >= heads->layout->first_hinted)
        kernels->add(logits, global_outputs(state) + head->hints, fields->symbols);
    int chosen = 0;
    for (int field = 0, first = 0, unit = 1; field < fields->count; field++) {
        const int size = fields->sizes[field];
        uint32_t cumulative[CODEBOOK_SIZE + 1];
        fixed_frequencies(kernels, cumulative, logits + first, size);
        const int choice = choose(context, cumulative, size, known / unit % size);
        const int row = (first + choice) * fields->symbols;
        first += size;
        /* Only the later fields need this, but whole vectors are faster. */
        if (first < fields->symbols)
            kernels->add(logits, head->pairs + row, PADDED(fields->symbols));
        chosen += choice * unit;
        unit *= size;
    }
    return chosen;
}

/* A code's input is the context, the embeddings of all earlier codes, and a position embedding. */
static void build_token(HeadsState *state, int index, int code, const uint16_t *codes)
{
    const Heads *heads = state->heads;
    const int place = code - heads->layout->first_local;
    Cell *token = stage_input(&state->local, index);
    memmove(token,
            place ? &stage_input(&state->local, index ? index - 1 : 0)->fixed
                  : global_outputs(state),
            heads->width * sizeof *token);
    for (int i = heads->width; i < heads->local.input.inputs; i++)
        token[i].fixed = i - heads->width == place ? FIXED_ONE : 0;
    if (code == 0)
        return;
    const CodeHead *head = &heads->codes[code - 1];
    for (int field = 0, first = 0, rest = codes[code - 1]; field < head->fields->count; field++) {
        const int size = head->fields->sizes[field];
        heads->local.engine->kernels.fixed.add(
            &token->fixed, head->embedding + (first + rest % size) * heads->width, heads->width);
        first += size;
        rest /= size;
    }
}

/* Adds the last frame's code 0 to `code` field by field, or with a `sign` of -1 subtracts it. */
static uint16_t offset_first_code(const HeadsState *state, int code, int sign)
{
    const Fields *fields = state->heads->codes[0].fields;
    const int last = state->heads->layout->differential ? state->first_code : 0;
    int result = 0;
    for (int field = 0, unit = 1; field < fields->count; unit *= fields->sizes[field++]) {
        const int size = fields->sizes[field];
        result += (code / unit + size + sign * (last / unit % size)) % size * unit;
    }
    return (uint16_t)result;
}

void heads_choose_codes(HeadsState *state, uint16_t *codes, int codebooks, FieldChooser choose,
                        void *context)
{
    stage_reset(&state->local);
    state->local.tokens = 1;
    for (int code = 0; code < codebooks; code++) {
        if (code >= state->heads->layout->first_local) {
            build_token(state, 0, code, codes);
            stage_step(&state->local);
        }
        codes[code] = choose_fields(state, 0, code, 0, choose, context);
    }
    state->first_code = codes[0] = offset_first_code(state, codes[0], 1);
}

void heads_follow_codes(HeadsState *state, const uint16_t *codes, int codebooks,
                        FieldChooser choose, void *context)
{
    const int first = state->heads->layout->first_local;
    uint16_t coded[CODEBOOKS];
    memcpy(coded, codes, codebooks * sizeof *codes);
    coded[0] = offset_first_code(state, codes[0], -1);
    state->first_code = codes[0];
    stage_reset(&state->local);
    state->local.tokens = codebooks - first;
    for (int code = first; code < codebooks; code++)
        build_token(state, code - first, code, coded);
    stage_step(&state->local);
    for (int code = 0; code < codebooks; code++)
        choose_fields(state, code - first, code, coded[code], choose, context);
}

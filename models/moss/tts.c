#include "models/moss/tts.h"

#include <string.h>

enum { STEP_ROWS = 48, END = -1 };

/* The publisher's prompt template. Each of its strings was tokenised separately. */
/* <|im_start|> "user\n" "<user_inst>\n- Reference(s):\n" */
static const int32_t head[] = {4,    600,  289,   10356, 13,    10356, 10425,
                               1860, 4546, 12907, 10363, 13325, 11492, END};
static const int32_t none[] = {505, 587, END};
/* "\n- Instruction:\nNone", likewise Tokens, Quality, Sound Event, Ambient Sound and Language, and
 * then "\n- Text:\n" */
static const int32_t middle[] = {
    10356, 10425, 3965, 7738,  11492, 505,   587,   10356, 10425, 352,   500,   856,
    11492, 505,   587,  10356, 10425, 2128,  1247,  594,   11492, 505,   587,   10356,
    10425, 348,   909,  561,   3648,  11492, 505,   587,   10356, 10425, 2818,  1305,
    355,   348,   909,  11492, 505,   587,   10356, 10425, 484,   339,   10367, 783,
    11492, 505,   587,  10356, 10425, 2427,  980,   11492, END};
/* "\n</user_inst>" <|im_end|> <|im_start|> "assistant\n" */
static const int32_t tail[] = {10356, 14, 5, 4, 8165, 430, ID_AUDIO_START, END};

enum { TEMPLATE_VOCABULARY = 13326 };

void speech_model_load(SpeechModel *model, const Loader *loader)
{
    const Loader inner = loader_within(loader, "gpt2_config", 0);
    load_integer_option(&inner, "vocab_size", TEMPLATE_VOCABULARY, MAX_ROWS);
    speech_heads_load(&model->heads, loader);
    speech_stage_load(&model->global, &inner, "transformer",
                      load_integer_option(&inner, "n_layer", 1, MAX_LAYERS),
                      MAX_PROMPT_ROWS + MAX_SPOKEN_FRAMES);
}

void speech_state_init(SpeechState *state, const SpeechModel *model, Arena *arena)
{
    state->model = model;
    state->prompt_rows = 0;
    stage_state_init(&state->global, &model->global, STEP_ROWS, arena);
    speech_heads_state_init(&state->heads, &model->heads, arena);
}

typedef struct {
    Row *rows;
    int count;
    int old_count, unchanged;
} PromptWriter;

static void put_row(PromptWriter *writer, int32_t text, const uint16_t *codes, int codebooks)
{
    Row row = {.text = text};
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        row.codes[i] = i < codebooks ? codes[i] : NO_CODE;
    if (writer->unchanged == writer->count && writer->count < writer->old_count &&
        memcmp(&writer->rows[writer->count], &row, sizeof row) == 0)
        writer->unchanged++;
    writer->rows[writer->count++] = row;
}

static void put_ids(PromptWriter *writer, const int32_t *ids)
{
    for (; *ids != END; ids++)
        put_row(writer, *ids, NULL, 0);
}

static void put_clip(PromptWriter *writer, int32_t text, const Reference *reference)
{
    for (int i = 0; i < reference->frames; i++)
        put_row(writer, text, reference->codes + i * reference->codebooks, reference->codebooks);
}

static void write_prompt(PromptWriter *writer, const Reference *reference, const int32_t *text,
                         int tokens)
{
    put_ids(writer, head);
    if (reference->frames > 0 && !reference->continued) {
        put_row(writer, ID_AUDIO_START, NULL, 0);
        put_clip(writer, ID_REFERENCE_FRAME, reference);
        put_row(writer, ID_AUDIO_END, NULL, 0);
    } else {
        put_ids(writer, none);
    }
    put_ids(writer, middle);
    for (int i = 0; i < tokens; i++)
        put_row(writer, text[i], NULL, 0);
    put_ids(writer, tail);
    if (reference->continued)
        put_clip(writer, ID_SPOKEN_FRAME, reference);
}

static void read_rows(SpeechState *state, const Row *rows, int count)
{
    StageState *global = &state->global;
    for (; count > 0; count -= global->tokens, rows += global->tokens) {
        global->tokens = count < STEP_ROWS ? count : STEP_ROWS;
        for (int i = 0; i < global->tokens; i++)
            speech_heads_embed(&state->model->heads, stage_input(global, i), &rows[i]);
        stage_step(global);
    }
}

void speech_prompt(SpeechState *state, const Reference *reference, const int32_t *text, int tokens)
{
    PromptWriter writer = {.rows = state->prompt, .old_count = state->prompt_rows};
    write_prompt(&writer, reference, text, tokens);
    const int kept = writer.unchanged < writer.count ? writer.unchanged : writer.count - 1;
    state->prompt_rows = writer.count;
    state->global.position = kept;
    read_rows(state, state->prompt + kept, writer.count - kept);
    speech_heads_forget(&state->heads);
}

const Cell *speech_hidden(const SpeechState *state)
{
    return stage_output(&state->global, state->global.tokens - 1);
}

void speech_hear(SpeechState *state, const Row *frame)
{
    read_rows(state, frame, 1);
}

#include "models/moss/tts.h"

#include <math.h>
#include <string.h>

#include "models/nn/stage_loader.h"

/* The heads. */

/* Loads the global or the local transformer. `loader` points at its options. */
static void speech_stage_load(Stage *stage, const Loader *loader, const char *name, int layers,
                              int context)
{
    static const StageNames names = {.layers = "h",
                                     .final_norm = "ln_f",
                                     .mix_norm = "ln_1",
                                     .qkv = {"attn.c_attn"},
                                     .attention_out = "attn.c_proj",
                                     .feed_norm = "ln_2",
                                     .feed_in = {"mlp.fc_in"},
                                     .feed_out = "mlp.fc_out",
                                     .biases = true};
    StagePlan plan = {.tokens = 1,
                      .layers = layers,
                      .window = {context, 1, false},
                      .rope = ROPE_NEIGHBOURS,
                      .activation = ACTIVATION_GELU_TANH};
    expect_option(loader, "activation_function", "\"gelu_new\"");
    expect_option(loader, "position_embedding_type", "\"rope\"");
    expect_option(loader, "scale_attn_weights", "true");
    plan.width = load_integer_option(loader, "n_embd", 1, MAX_WIDTH);
    plan.feed_width = load_integer_option(loader, "n_inner", 1, MAX_WIDTH);
    plan.head_size = load_head_size(loader, "n_head", plan.width);
    plan.rope_base = load_real_option(loader, "rope_base", 1, 1e9);
    plan.epsilon = (float)load_real_option(loader, "layer_norm_epsilon", 1e-12, 1);
    stage_load_planned(stage, loader, name, &names, &plan);
}

void speech_heads_load(SpeechHeads *heads, const Loader *loader)
{
    const Loader inner = loader_within(loader, "gpt2_config", 0);
    expect_option(loader, "n_vq", "16");
    expect_option(loader, "audio_pad_token_id", "1024");
    expect_option(loader, "audio_start_token_id", "6");
    expect_option(loader, "audio_end_token_id", "7");
    expect_option(loader, "audio_user_slot_token_id", "8");
    expect_option(loader, "audio_assistant_slot_token_id", "9");
    const int layers = load_integer_option(loader, "local_transformer_layers", 1, MAX_LAYERS);
    speech_stage_load(&heads->local, &inner, "local_transformer", layers, FRAME_DRAWS);
    heads->width = heads->local.width;
    linear_load_table(&heads->text, loader, "transformer.wte", heads->width,
                      load_integer_option(&inner, "vocab_size", ID_SPOKEN_FRAME + 1, MAX_ROWS));
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        linear_load_table(&heads->codes[i], loader, name_format("audio_embeddings.%d", i).text,
                          heads->width, MOSS_CODEBOOK_SIZE);
}

/* Resets the repetition penalty. */
static void speech_heads_forget(SpeechHeadsState *state)
{
    memset(state->seen, 0, sizeof state->seen);
}

void speech_heads_state_init(SpeechHeadsState *state, const SpeechHeads *heads, Arena *arena)
{
    state->heads = heads;
    state->sampling = (Sampling){.penalty = 1.2f, .temperature = 0.8f, .top_k = 25, .top_p = 0.95f};
    stage_state_init(&state->local, &heads->local, 1, arena);
    state->logits = arena_alloc(arena, (size_t)MOSS_CODEBOOKS * MOSS_CODEBOOK_SIZE, sizeof(Cell));
    state->embedding = arena_alloc(arena, heads->width, sizeof(Cell));
    state->narrow = arena_alloc(arena, heads->width, sizeof *state->narrow);
    speech_heads_forget(state);
}

void speech_heads_embed(const SpeechHeads *heads, Cell *out, const Row *row)
{
    linear_read_row(&heads->text, out, row->text);
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        if (row->codes[i] != NO_CODE)
            linear_add_row(&heads->codes[i], out, row->codes[i]);
}

static float text_logit(SpeechHeadsState *state, int id)
{
    const Cell *result = stage_output(&state->local, 0);
    linear_read_row(&state->heads->text, state->embedding, id);
    double sum = 0;
    for (int i = 0; i < state->heads->width; i++)
        sum += state->embedding[i].real * result[i].real;
    return (float)sum;
}

double speech_heads_begin(SpeechHeadsState *state, const Cell *hidden)
{
    stage_reset(&state->local);
    memcpy(stage_input(&state->local, 0), hidden, state->heads->width * sizeof *hidden);
    stage_step(&state->local);
    state->go_logit = text_logit(state, ID_SPOKEN_FRAME);
    state->stop_logit = text_logit(state, ID_AUDIO_END);
    return 1 / (1 + exp((double)state->stop_logit - state->go_logit));
}

void speech_heads_draw(SpeechHeadsState *state, Row *row, const float *draws, int codebooks)
{
    const SpeechHeads *heads = state->heads;
    for (int i = 0; i < codebooks; i++) {
        Cell *logits = state->logits + i * MOSS_CODEBOOK_SIZE;
        linear_read_row(i ? &heads->codes[i - 1] : &heads->text, stage_input(&state->local, 0),
                        i ? row->codes[i - 1] : row->text);
        stage_step(&state->local);
        linear_apply(&heads->codes[i], logits, stage_output(&state->local, 0), 1, state->narrow);
        row->codes[i] = sample_token(&logits->real, state->seen[i], MOSS_CODEBOOK_SIZE,
                                     &state->sampling, draws[i]);
        state->seen[i][row->codes[i]] = true;
    }
    for (int i = codebooks; i < MOSS_CODEBOOKS; i++)
        row->codes[i] = NO_CODE;
}

/* The prompt and the global transformer. */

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

void speech_feed_frame(SpeechState *state, const Row *frame)
{
    read_rows(state, frame, 1);
}

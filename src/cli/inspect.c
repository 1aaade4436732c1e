#include "src/cli/inspect.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dsp/bytes.h"
#include "models/import/coreml/clip_encoder.h"
#include "models/language_model.h"
#include "models/moss/codec.h"
#include "models/moss/tts.h"
#include "models/pulse1/pulse1.h"
#include "models/pulse2/pulse2.h"
#include "models/vocoder/decoder.h"
#include "src/container/spch.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/coded/npy.h"
#include "src/store/opening.h"
#include <math.h>

/* Starts as all zeros, but for `settings` and `first_layer`. */
typedef struct {
    const Settings *settings;
    const struct NetworkKind *kind; /* known once the model is open */
    const Scheme *scheme;           /* likewise; NULL unless it is of a built-in family */
    Engine engine;
    Arena arena;
    int first_layer; /* as asked for, or -1 */
    RowShape in;
    int64_t most_rows;         /* 0 for no limit */
    int out_rows, out_columns; /* the shape of the output for one input row */
    bool integers;             /* whether the output is integers */
    Cell *taken, *result;      /* buffers for one row's input and output */
    SpeechcodecModel *whole;   /* these two are for the built-in encoder */
    SpeechcodecPcmEncoder *encoder;
    union {
        struct {
            VocoderModel model;
            VocoderDecoder decoder;
            HeadsState heads;
            FrameParams frame;
        } pulse;
        struct {
            ClipEncoder model;
            ClipEncoderState state;
        } clip;
        struct {
            MossCodec model;
            CascadeState state;
        } codec;
        struct {
            SpeechHeads model;
            SpeechHeadsState state;
        } heads;
        struct {
            LanguageModel model;
            LanguageState state;
        } language;
    };
} Network;

typedef struct NetworkKind {
    const char *default_model;
    NetworkBuilder build; /* its context is a Network */
    /* Called for each row in order. Returns the row's results, or NULL. */
    const Cell *(*run)(Network *network, const Array *array, int64_t row);
    const struct NetworkKind *pulse; /* what runs instead for a built-in family, or NULL */
} NetworkKind;

enum { TAIL_LAYERS = 4 };

static void build_patch_encoder(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    Network *network = context;
    ClipEncoder *model = &network->clip.model;
    if (expect_type(loader, TYPE_PATCH_BUNDLE, "", "a bundle of the patch encoder"))
        clip_encoder_load(model, loader);
    if (loader_failed(loader))
        return;
    clip_encoder_state_init(&network->clip.state, model, &network->arena);
    network->in = (RowShape){2, {model->frames, model->bands}};
    network->out_columns = model->projection.outputs;
}

static const Cell *run_patch_encoder(Network *network, const Array *array, int64_t row)
{
    return array_read_floats(array, row, &network->taken->real) < 0
               ? NULL
               : (const Cell *)clip_encode(&network->clip.state, &network->taken->real);
}

static void build_decoder(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    Network *network = context;
    MossCodec *model = &network->codec.model;
    if (expect_type(loader, TYPE_MOSS_CODEC, TYPE_DECODER_BUNDLE,
                    MOSS_NANO " or a bundle of its decoder"))
        moss_load_decoder(model, loader);
    if (loader_failed(loader))
        return;
    cascade_state_init(&network->codec.state, &model->decoder, &network->arena);
    network->in = (RowShape){1, {model->latent_size}};
    network->out_rows = MOSS_FRAME;
    network->out_columns = MOSS_CHANNELS;
}

static const Cell *run_decoder(Network *network, const Array *array, int64_t row)
{
    if (array_read_floats(array, row, &network->taken->real) < 0)
        return NULL;
    moss_decode(&network->codec.state, &network->result->real, network->taken);
    return network->result;
}

static void build_embedding(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    Network *network = context;
    if (expect_type(loader, TYPE_MOSS_TTS, TYPE_HEADS_BUNDLE, MOSS_TTS " or a bundle of its heads"))
        speech_heads_load(&network->heads.model, loader);
    network->in = (RowShape){1, {1 + MOSS_CODEBOOKS}};
    network->out_columns = network->heads.model.width;
}

static const Cell *run_embedding(Network *network, const Array *array, int64_t index)
{
    const SpeechHeads *heads = &network->heads.model;
    Row row;
    if (array_read_integer(array, index, 0, heads->text.outputs - 1, &row.text) < 0)
        return NULL;
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        if (array_read_integer(array, index, 1 + i, NO_CODE, &row.codes[i]) < 0)
            return NULL;
    speech_heads_embed(heads, network->result, &row);
    return network->result;
}

static void build_heads(void *context, const Loader *loader, const char *folder)
{
    Network *network = context;
    build_embedding(network, loader, folder);
    if (loader_failed(loader))
        return;
    speech_heads_state_init(&network->heads.state, &network->heads.model, &network->arena);
    network->in = (RowShape){1, {network->heads.model.width + FRAME_DRAWS}};
    network->out_columns = FRAME_DRAWS;
    network->integers = true;
}

/* After a stop, the Core ML graph feeds the end-of-audio token and still samples codes. */
static const Cell *run_heads(Network *network, const Array *array, int64_t index)
{
    const float *draws = &network->taken[network->heads.model.width].real;
    if (array_read_floats(array, index, &network->taken->real) < 0)
        return NULL;
    const bool going_on = draws[0] <= speech_heads_begin(&network->heads.state, network->taken);
    Row row = {.text = going_on ? ID_SPOKEN_FRAME : ID_AUDIO_END};
    speech_heads_draw(&network->heads.state, &row, draws + 1, MOSS_CODEBOOKS);
    network->result[0].fixed = going_on;
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        network->result[1 + i].fixed = row.codes[i];
    return network->result;
}

static void build_language(Network *network, const Loader *loader, bool tail)
{
    LanguageModel *model = &network->language.model;
    if (!expect_type(loader, TYPE_LFM2, TYPE_LLAMA, "a language model"))
        return;
    const bool whole = language_model_is_whole(loader->file);
    const int layers = language_model_layers(loader);
    const int usual = tail && whole && layers > TAIL_LAYERS ? layers - TAIL_LAYERS : 0;
    if (!tail && !whole)
        error_describe(loader->error,
                       "it holds only the last layers, which --network lm-tail runs");
    language_model_load(model, loader, network->first_layer < 0 ? usual : network->first_layer);
    if (loader_failed(loader))
        return;
    language_state_init(&network->language.state, model, &network->arena);
    network->in = (RowShape){tail, {model->stage.width}};
    network->most_rows = model->context;
    network->out_columns = model->head.outputs;
}

static void build_whole(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    build_language(context, loader, false);
}

static void build_tail(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    build_language(context, loader, true);
}

/* Runs a whole step of rows when its first row is asked for. */
static const Cell *run_language(Network *network, const Array *array, int64_t row)
{
    LanguageState *state = &network->language.state;
    const bool hidden = network->in.dimensions > 0;
    const int count =
        array->rows - row < LM_STEP_TOKENS ? (int)(array->rows - row) : LM_STEP_TOKENS;
    if (row % LM_STEP_TOKENS > 0)
        return state->logits + row % LM_STEP_TOKENS * PADDED(network->out_columns);
    int32_t tokens[LM_STEP_TOKENS];
    for (int i = 0; i < count; i++)
        if ((hidden
                 ? array_read_floats(array, row + i, &stage_input(&state->stage, i)->real)
                 : array_read_integer(array, row + i, 0, network->out_columns - 1, &tokens[i])) < 0)
            return NULL;
    if (hidden)
        language_read_hidden(state, count);
    else
        language_read(state, tokens, count);
    return (const Cell *)language_logits(state, count);
}

/* Takes samples, since nothing else computes the spectrogram that this encoder reads. */
static void build_pulse_encoder(void *context, const Loader *loader, const char *folder)
{
    Network *network = context;
    Settings settings = *network->settings;
    settings.codec.precision = loader->precision == PRECISION_F32 ? SETTING_F32 : SETTING_INT8;
    if (open_codec(&network->whole, &settings, folder, loader->error) == 0)
        check_encoder(
            speechcodec_pcm_encoder_create(&network->encoder, network->whole, SPEECH_RATE, 1, 0),
            network->whole, loader->error);
    network->in = (RowShape){1, {FRAME}};
    network->out_columns = scheme_values(network->scheme);
}

/* A frame is coded when part of the next has come, so each call but the first gives one. */
static int push_row(Network *network, const Array *array, int64_t row)
{
    enum { ROOM = 3 };
    SpeechcodecFrame frames[ROOM];
    if (row == array->rows)
        return speechcodec_pcm_encode_finish(network->encoder, frames, ROOM);
    float *samples = &network->taken->real;
    return array_read_floats(array, row, samples) < 0
               ? -1
               : speechcodec_pcm_encode_float(network->encoder, samples, FRAME, frames, ROOM);
}

static const Cell *run_pulse_encoder(Network *network, const Array *array, int64_t row)
{
    speechcodec_pcm_encoder_set_embeddings(network->encoder, &network->result->real);
    return (row == 0 && push_row(network, array, 0) < 0) || push_row(network, array, row + 1) < 0
               ? NULL
               : network->result;
}

static void build_pulse_decoder(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    Network *network = context;
    if (!checkpoint_is(loader->file, TYPE_PULSE1))
        error_describe(loader->error, "it has no reference decoder, which --network decoder runs");
    vocoder_load_codes(&network->pulse.model, network->scheme, loader);
    decoder_load_reference(&network->pulse.model, loader);
    if (loader_failed(loader))
        return;
    network->pulse.decoder.model = &network->pulse.model;
    decoder_init(&network->pulse.decoder, 1, &network->arena);
    network->in = (RowShape){1, {CODEBOOKS}};
    network->out_rows = FRAME_HOPS;
    network->out_columns = HOP_GAINS;
}

/* Also leaves their meaning in the network's frame. */
static int read_codes(Network *network, const Array *array, int64_t row, uint16_t codes[CODEBOOKS])
{
    for (int i = 0; i < CODEBOOKS; i++) {
        int32_t code;
        if (array_read_integer(array, row, i, CODEBOOK_SIZE - 1, &code) < 0)
            return -1;
        codes[i] = (uint16_t)code;
    }
    network->scheme->dequantize(network->pulse.model.tables, &network->pulse.frame, codes,
                                CODEBOOKS);
    return 0;
}

static const Cell *run_pulse_decoder(Network *network, const Array *array, int64_t row)
{
    uint16_t codes[CODEBOOKS];
    if (read_codes(network, array, row, codes) < 0)
        return NULL;
    Hop hops[FRAME_HOPS];
    decoder_run(&network->pulse.decoder, hops, &network->pulse.frame, 1);
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        memcpy(network->result + hop * HOP_GAINS, hops[hop].controls, HOP_GAINS * sizeof(float));
    return network->result;
}

static void build_pulse_heads(void *context, const Loader *loader, const char *folder)
{
    (void)folder;
    Network *network = context;
    vocoder_load_codes(&network->pulse.model, network->scheme, loader);
    if (loader_failed(loader))
        return;
    heads_state_init(&network->pulse.heads, &network->pulse.model.heads, &network->arena);
    network->in = (RowShape){1, {CODEBOOKS}};
    network->out_columns = CODEBOOKS;
}

typedef struct {
    Cell *bits;
    int choices; /* that the current code's fields have had so far */
} CodeCosts;

/* A code is complete when its fields' choices multiply to the size of a codebook. */
static int add_cost(void *context, const uint32_t *cumulative, int count, int known)
{
    CodeCosts *costs = context;
    costs->bits->real +=
        log2f((float)cumulative[count] / (float)(cumulative[known + 1] - cumulative[known]));
    costs->choices *= count;
    if (costs->choices == CODEBOOK_SIZE)
        *costs = (CodeCosts){costs->bits + 1, 1};
    return known;
}

static const Cell *run_pulse_heads(Network *network, const Array *array, int64_t row)
{
    uint16_t codes[CODEBOOKS];
    heads_read(&network->pulse.heads, row % SPCH_BLOCK_FRAMES ? &network->pulse.frame : NULL);
    if (read_codes(network, array, row, codes) < 0)
        return NULL;
    memset(network->result, 0, CODEBOOKS * sizeof *network->result);
    heads_follow_codes(&network->pulse.heads, codes, CODEBOOKS, add_cost,
                       &(CodeCosts){network->result, 1});
    return network->result;
}

static const NetworkKind pulse_encoder_kind = {.build = build_pulse_encoder,
                                               .run = run_pulse_encoder},
                         pulse_decoder_kind = {.build = build_pulse_decoder,
                                               .run = run_pulse_decoder},
                         pulse_heads_kind = {.build = build_pulse_heads, .run = run_pulse_heads};

/* In the order of network_names. */
static const NetworkKind network_kinds[] = {
    {BARE_CODES_MODEL, build_patch_encoder, run_patch_encoder, &pulse_encoder_kind},
    {MOSS_NANO, build_decoder, run_decoder, &pulse_decoder_kind},
    {MOSS_TTS, build_embedding, run_embedding, NULL},
    {MOSS_TTS, build_heads, run_heads, &pulse_heads_kind},
    {SMOLLM2, build_whole, run_language, NULL},
    {LFM2, build_tail, run_language, NULL},
};

const char *const network_names[] = {"patch-encoder", "decoder", "embed", "heads", "lm",
                                     "lm-tail",       NULL};

static int write_cells(Output *output, const Cell *cells, size_t count)
{
    enum { PIECE = 4096 };
    for (size_t start = 0; start < count; start += PIECE) {
        uint8_t bytes[PIECE * sizeof *cells], *end = bytes;
        for (size_t i = start; i < count && i < start + PIECE; i++)
            end = put_le(end, (uint32_t)cells[i].fixed, sizeof *cells);
        if (output_write(output, bytes, end - bytes) < 0)
            return -1;
    }
    return 0;
}

static int run_rows(Network *network, const Array *array, Output *output)
{
    const size_t results = (size_t)network->out_rows * network->out_columns;
    if (network->most_rows && array->rows > network->most_rows)
        return INPUT_FAIL(array->input,
                          "has %" PRId64 " rows, and the model's context holds %" PRId64,
                          array->rows, network->most_rows);
    network->taken = arena_alloc(&network->arena, PADDED(array->columns), sizeof(Cell));
    network->result = arena_alloc(&network->arena, PADDED(results), sizeof(Cell));
    if (network->arena.failed)
        return FAIL_NO_MEMORY(output->error);
    uint8_t header[NPY_WRITTEN_SIZE];
    npy_build_header(header, network->integers ? "<i4" : "<f4", array->rows * network->out_rows,
                     network->out_columns);
    if (output_write(output, header, sizeof header) < 0)
        return -1;
    for (int64_t row = 0; row < array->rows; row++) {
        const Cell *result = network->kind->run(network, array, row);
        if (!result || write_cells(output, result, results) < 0)
            return -1;
        mapping_evict(&array->file);
    }
    return output_commit(output);
}

static void build(void *context, const Loader *loader, const char *folder)
{
    Network *network = context;
    network->scheme = checkpoint_is(loader->file, TYPE_PULSE1)   ? &pulse1_scheme
                      : checkpoint_is(loader->file, TYPE_PULSE2) ? &pulse2_scheme
                                                                 : NULL;
    if (network->kind->pulse && network->scheme)
        network->kind = network->kind->pulse;
    network->kind->build(network, loader, folder);
}

/* People compare the results with other ports, so they are in fp32 unless int8 is asked for. */
static int run_on(Input *input, Network *network, const Job *job)
{
    const char *name = job->model_chosen ? job_model(job, true) : network->kind->default_model;
    const ModelRequest request = {name, PRECISION_F32, build, network};
    Output output;
    Array array = {0};
    const bool done = output_open(&output, job->output_path, input, input->error) == 0 &&
                      output_refuse_terminal(&output) == 0 &&
                      open_networks(&network->engine, job->settings, request, input->error) == 0 &&
                      array_open(&array, input, network->in) == 0 &&
                      run_rows(network, &array, &output) == 0;
    array_close(&array);
    output_close(&output);
    return done ? 0 : -1;
}

int run_network(const Job *job, int kind, int first_layer, Error *error)
{
    Input *input = input_open(job->input_path, error);
    if (!input)
        return -1;
    Network network = {.settings = job->settings,
                       .kind = &network_kinds[kind],
                       .first_layer = first_layer,
                       .out_rows = 1};
    const int result = run_on(input, &network, job);
    speechcodec_pcm_encoder_destroy(network.encoder);
    speechcodec_model_close(network.whole);
    arena_release(&network.arena);
    engine_release(&network.engine);
    input_close(input);
    return result;
}

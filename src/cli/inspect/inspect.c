#include "src/cli/inspect/inspect.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dsp/bytes.h"
#include "models/pulse1/pulse1.h"
#include "models/pulse2/pulse2.h"
#include "src/cli/inspect/kinds.h"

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

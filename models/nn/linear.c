#include "models/nn/linear.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "models/nn/packing.h"

#define DIRECTION "parametrizations.weight.original1"
#define MAGNITUDE "parametrizations.weight.original0"

enum {
    TOKEN_BATCH = 48,
    /* Below this many multiplications, waking other threads costs more than it saves. */
    SHARED_PRODUCTS = 1 << 17,
    PARTS_PER_THREAD = 2,
    PART_ROWS = 4 * LANES,
};

static Name member(const LinearPart *part, const char *name)
{
    return name_format("%s.%s", part->name.text, name);
}

static bool is_normalised(const Loader *loader, const LinearPart *part)
{
    return checkpoint_has(loader->file, member(part, DIRECTION).text);
}

static Name matrix_name(const Loader *loader, const LinearPart *part)
{
    return member(part, is_normalised(loader, part) ? DIRECTION : "weight");
}

static void load_bias(Cell *bias, const Loader *loader, const LinearPart *part, int rows)
{
    const Name name = member(part, "bias");
    if (!part->needs_bias && !checkpoint_has(loader->file, name.text))
        return;
    const Cell *stored = load_cells(loader, name.text, rows, 1);
    if (stored)
        memcpy(bias, stored, rows * sizeof *bias);
}

/* Returns NULL if every row's gain is 1. */
static float *load_gains(Cell *bias, const Loader *loader, const LinearPart *part,
                         const Tensor *matrix)
{
    const int rows = (int)matrix->rows;
    const char *own = is_normalised(loader, part) ? MAGNITUDE
                      : matrix->type == TENSOR_I8 ? "weight_scale"
                                                  : NULL;
    float *gains = own ? load_floats(loader, member(part, own).text, rows, 1) : NULL;
    float *outer = *part->gain.text ? load_floats(loader, part->gain.text, rows, 1) : NULL;
    for (int row = 0; outer && row < rows; row++) {
        bias[row].real *= outer[row];
        outer[row] *= gains ? gains[row] : 1;
    }
    return outer ? outer : gains;
}

/* Checks every shape before anything is allocated. Returns the number of rows. */
static int find_matrices(Tensor *matrices, const Loader *loader, const LinearPart *parts, int count,
                         int inputs)
{
    const bool as_stored =
        loader->precision == PRECISION_FIXED || loader->precision == PRECISION_COARSE;
    int rows = 0;
    for (int i = 0; i < count; i++) {
        const Name name = matrix_name(loader, &parts[i]);
        if (!load_tensor(loader, &matrices[i], name.text, parts[i].outputs, inputs))
            return 0;
        if (as_stored && matrices[i].type != TENSOR_I8)
            error_describe(loader->error, "tensor %s should be int8", name.text);
        if (count > 1 && matrices[i].rows % LANES)
            error_describe(loader->error, "tensor %s has %zu rows, which is no multiple of %d",
                           name.text, matrices[i].rows, LANES);
        rows += (int)matrices[i].rows;
    }
    return rows;
}

/* Multiplies the packed weights by a vector of ones. */
static const float *sum_rows(const Linear *linear, const Loader *loader)
{
    const int rows = PADDED(linear->outputs), columns = PADDED(linear->inputs);
    Cell *totals = loader_alloc(loader, rows, sizeof *totals);
    uint8_t *ones = loader_alloc(loader, columns, 1);
    if (loader_failed(loader))
        return NULL;
    loader->engine->kernels.matmul_coarse(&totals->fixed, memset(ones, 1, columns), linear->weights,
                                          (ProductShape){1, rows, columns, rows});
    for (int row = 0; row < rows; row++)
        totals[row].real = (float)totals[row].fixed;
    return &totals->real;
}

void linear_load_parts(Linear *linear, const Loader *loader, const LinearPart *parts, int count,
                       int inputs)
{
    Tensor matrices[MAX_LINEAR_PARTS];
    const int outputs = find_matrices(matrices, loader, parts, count, inputs);
    const bool real = loader->precision == PRECISION_F32;
    const size_t row_bytes = PADDED(inputs) * (real ? sizeof(float) : 1);
    char *weights = loader_alloc(loader, PADDED(outputs), row_bytes);
    Cell *scale = real ? NULL : loader_alloc(loader, PADDED(outputs), sizeof *scale);
    Cell *bias = loader_alloc(loader, PADDED(outputs), sizeof *bias);
    *linear =
        (Linear){loader->engine, loader->precision, inputs, outputs, weights, scale, bias, NULL};
    for (int i = 0, row = 0; i < count && !loader_failed(loader); row += (int)matrices[i++].rows) {
        const LinearPart *part = &parts[i];
        load_bias(bias + row, loader, part, (int)matrices[i].rows);
        const Packing packing = {matrices[i], part->unit_rows || is_normalised(loader, part),
                                 load_gains(bias + row, loader, part, &matrices[i]),
                                 weights + row * row_bytes, scale ? &scale[row].real : NULL};
        if (!loader_failed(loader))
            pack_matrix(&packing, loader, matrix_name(loader, part).text);
    }
    for (int row = 0; scale && loader->precision == PRECISION_FIXED && row < outputs; row++)
        scale[row].fixed =
            fixed_from_float(scale[row].real, FIXED_SCALE_BITS, 1 << (FIXED_SCALE_BITS - 1));
    if (loader->precision == PRECISION_COARSE)
        linear->totals = sum_rows(linear, loader);
}

void linear_load(Linear *linear, const Loader *loader, const char *name, int inputs, int outputs)
{
    const LinearPart part = {.name = name_format("%s", name), outputs, .needs_bias = true};
    linear_load_parts(linear, loader, &part, 1, inputs);
}

void linear_load_table(Linear *linear, const Loader *loader, const char *name, int inputs,
                       int outputs)
{
    const LinearPart part = {.name = name_format("%s", name), outputs};
    linear_load_parts(linear, loader, &part, 1, inputs);
}

/* How a token's inputs were narrowed. */
typedef union {
    float step;
    CoarseRange range;
    int dropped; /* bits, in fixed point */
} Narrowing;

typedef struct {
    const Linear *linear;
    Cell *out;
    const Cell *in;
    void *narrow;
    int tokens, part_rows;
    Narrowing *narrowings;
} RowBatch;

static void narrow_inputs(RowBatch *batch)
{
    const Kernels *kernels = &batch->linear->engine->kernels;
    const int columns = PADDED(batch->linear->inputs), limit = matmul_i8_limit(columns);
    for (int token = 0; token < batch->tokens; token++) {
        Narrowing *how = &batch->narrowings[token];
        int16_t *to = (int16_t *)batch->narrow + token * columns;
        const Cell *from = batch->in + token * columns;
        if (batch->linear->precision == PRECISION_FIXED)
            how->dropped = kernels->fixed.narrow(to, &from->fixed, limit, columns);
        else if (batch->linear->precision == PRECISION_COARSE)
            how->range = kernels->quantize_coarse((uint8_t *)batch->narrow + token * columns,
                                                  &from->real, columns);
        else
            how->step = kernels->quantize(to, &from->real, limit, columns);
    }
}

static void finish_token(const Linear *linear, Cell *restrict out, const Narrowing *how, int first,
                         int rows)
{
    const Kernels *kernels = &linear->engine->kernels;
    const Cell *bias = linear->bias + first;
    if (linear->precision == PRECISION_INT8)
        kernels->dequantize(&out->real, &out->fixed, how->step, &linear->scale[first].real,
                            &bias->real, rows);
    else if (linear->precision == PRECISION_COARSE)
        kernels->dequantize_coarse(&out->real, &out->fixed, how->range, linear->totals + first,
                                   &linear->scale[first].real, &bias->real, rows);
    else if (linear->precision == PRECISION_FIXED)
        kernels->fixed.widen(&out->fixed, &out->fixed, how->dropped, &linear->scale[first].fixed,
                             &bias->fixed, rows);
    else
        add_floats(&out->real, &bias->real, rows);
}

static void apply_rows(void *context, int part, int thread)
{
    (void)thread;
    const RowBatch *batch = context;
    const Linear *linear = batch->linear;
    const Kernels *kernels = &linear->engine->kernels;
    const int first = part * batch->part_rows, stride = PADDED(linear->outputs);
    const int rows = stride - first < batch->part_rows ? stride - first : batch->part_rows;
    const ProductShape shape = {batch->tokens, rows, PADDED(linear->inputs), stride};
    const size_t skipped = (size_t)first * shape.columns;
    Cell *out = batch->out + first;
    if (linear->precision == PRECISION_F32)
        kernels->matmul_f32(&out->real, &batch->in->real, (const float *)linear->weights + skipped,
                            shape);
    else if (linear->precision == PRECISION_COARSE)
        kernels->matmul_coarse(&out->fixed, batch->narrow,
                               (const int8_t *)linear->weights + skipped, shape);
    else
        kernels->matmul_i8(&out->fixed, batch->narrow, (const int8_t *)linear->weights + skipped,
                           shape);
    for (int token = 0; token < batch->tokens; token++, out += stride)
        finish_token(linear, out, &batch->narrowings[token], first, rows);
}

static int rows_per_part(const Linear *linear, int tokens)
{
    const int threads = workers_count(linear->engine->workers), rows = PADDED(linear->outputs);
    if (threads == 1 || (int64_t)tokens * rows * linear->inputs < SHARED_PRODUCTS)
        return rows;
    const int share = threads * PARTS_PER_THREAD * PART_ROWS;
    return (rows + share - 1) / share * PART_ROWS;
}

void linear_apply(const Linear *linear, Cell *out, const Cell *in, int tokens, int16_t *scratch)
{
    const int rows = PADDED(linear->outputs);
    for (; tokens > 0; tokens -= TOKEN_BATCH) {
        const int count = tokens < TOKEN_BATCH ? tokens : TOKEN_BATCH;
        Narrowing narrowings[TOKEN_BATCH];
        RowBatch batch = {linear,    out, in, scratch, count, rows_per_part(linear, count),
                          narrowings};
        if (linear->precision != PRECISION_F32)
            narrow_inputs(&batch);
        workers_run(linear->engine->workers, apply_rows, &batch,
                    (rows + batch.part_rows - 1) / batch.part_rows);
        in += count * PADDED(linear->inputs);
        out += count * rows;
    }
}

void linear_read_row(const Linear *linear, Cell *out, int row)
{
    memset(out, 0, linear->inputs * sizeof *out);
    linear_add_row(linear, out, row);
}

void linear_add_row(const Linear *linear, Cell *x, int row)
{
    const float *real = linear->weights;
    const int8_t *whole = linear->weights;
    const int columns = PADDED(linear->inputs);
    for (int i = 0; linear->precision == PRECISION_F32 && i < linear->inputs; i++)
        x[i].real += real[packed_f32_index(row, i, columns)];
    for (int i = 0; linear->precision == PRECISION_INT8 && i < linear->inputs; i++)
        x[i].real += (float)whole[packed_i8_index(row, i, columns)] * linear->scale[row].real;
}

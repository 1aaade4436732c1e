#include "models/nn/linear.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "models/nn/loader.h"
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    Tensor matrix;
    bool unit_rows;     /* divide each row by its length */
    const float *gains; /* then multiply it by this. May be NULL unless the matrix is int8. */
    void *packed;       /* zeros, with room for both dimensions padded */
    float *scales;      /* receives each int8 row's scale; NULL packs floats */
} Packing;

typedef int16_t Pairs __attribute__((vector_size(16)));

enum { TILE = sizeof(Pairs) / 2 };

/* Transposes TILE rows of TILE pairs of weights, by interleaving three times. */
static void pack_tile(int8_t *to, const uint8_t *from, size_t columns)
{
    Pairs rows[TILE], mixed[TILE];
    for (int i = 0; i < TILE; i++)
        memcpy(&rows[i], from + i * columns, sizeof *rows);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < TILE / 2; i++) {
            const Pairs a = rows[i], b = rows[i + TILE / 2];
            mixed[2 * i] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
            mixed[2 * i + 1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
        }
        memcpy(rows, mixed, sizeof rows);
    }
    for (int i = 0; i < TILE; i++)
        memcpy(to + i * 2 * LANES, &rows[i], sizeof *rows);
}

static void pack_int8_panel(int8_t *panel, const uint8_t *values, size_t rows, size_t columns)
{
    const size_t tiled_rows = rows / TILE * TILE, tiled_columns = columns / LANES * LANES;
    for (size_t row = 0; row < tiled_rows; row += TILE)
        for (size_t column = 0; column < tiled_columns; column += sizeof(Pairs))
            pack_tile(panel + packed_i8_index(row, column, 0), values + row * columns + column,
                      columns);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = row < tiled_rows ? tiled_columns : 0; column < columns; column++)
            panel[packed_i8_index(row, column, 0)] = (int8_t)values[row * columns + column];
}

/* One thread's scratch memory: a row as floats and as 16 bits, and a panel's rows as 8 bits. */
typedef struct {
    float *row;
    int16_t *steps;
    uint8_t *panel;
} Scratch;

enum { SCRATCH_PER_COLUMN = sizeof(float) + sizeof(int16_t) + LANES };

typedef struct {
    const Packing *packing;
    const Kernels *kernels;
    char *scratch;
    size_t panels_per_part;
    atomic_bool finite;
} PackingJob;

/* Returns the row's gain. */
static float read_row(PackingJob *job, float *values, size_t row)
{
    const Packing *packing = job->packing;
    const size_t columns = packing->matrix.columns;
    if (!tensor_read(&packing->matrix, row * columns, columns, values)) {
        job->finite = false;
        memset(values, 0, columns * sizeof *values);
    }
    const float gain = packing->gains ? packing->gains[row] : 1;
    if (!packing->unit_rows)
        return gain;
    double squares = 0;
    for (size_t column = 0; column < columns; column++)
        squares += (double)values[column] * values[column];
    return gain / fmaxf((float)sqrt(squares), 1e-12f);
}

static void convert_panel(PackingJob *job, Scratch scratch, size_t first, size_t rows)
{
    const Packing *packing = job->packing;
    const size_t columns = packing->matrix.columns, padded = PADDED(columns);
    for (size_t row = first; row < first + rows; row++) {
        const float gain = read_row(job, scratch.row, row);
        if (!packing->scales) {
            float *lane = (float *)packing->packed + packed_f32_index(row, 0, padded);
            for (size_t column = 0; column < columns; column++)
                lane[column * LANES] = scratch.row[column] * gain;
            continue;
        }
        packing->scales[row] =
            gain * job->kernels->quantize(scratch.steps, scratch.row, INT8_MAX, (int)padded);
        uint8_t *restrict bytes = scratch.panel + (row - first) * columns;
        for (size_t column = 0; column < columns; column++)
            bytes[column] = (uint8_t)scratch.steps[column];
    }
    if (packing->scales)
        pack_int8_panel((int8_t *)packing->packed + first * padded, scratch.panel, rows, columns);
}

static void pack_panels(void *context, int part, int thread)
{
    PackingJob *job = context;
    const Packing *packing = job->packing;
    const Tensor *matrix = &packing->matrix;
    const size_t padded = PADDED(matrix->columns), start = part * job->panels_per_part * LANES;
    float *row = (float *)(job->scratch + thread * padded * SCRATCH_PER_COLUMN);
    const Scratch scratch = {row, (int16_t *)(row + padded),
                             (uint8_t *)(row + padded) + 2 * padded};
    for (size_t first = start; first < matrix->rows && first < start + job->panels_per_part * LANES;
         first += LANES) {
        const size_t rows = matrix->rows - first < LANES ? matrix->rows - first : LANES;
        if (matrix->type == TENSOR_I8 && packing->scales) {
            pack_int8_panel((int8_t *)packing->packed + first * padded,
                            matrix->data + first * matrix->columns, rows, matrix->columns);
            memcpy(packing->scales + first, packing->gains + first, rows * sizeof(float));
        } else {
            convert_panel(job, scratch, first, rows);
        }
    }
}

/* `name` is for messages. */
static void pack_matrix(const Packing *packing, const Loader *loader, const char *name)
{
    Engine *engine = loader->engine;
    const size_t threads = workers_count(engine->workers);
    const size_t panels = PADDED(packing->matrix.rows) / LANES;
    PackingJob job = {packing, &engine->kernels,
                      calloc(threads * PADDED(packing->matrix.columns), SCRATCH_PER_COLUMN),
                      (panels + threads - 1) / threads, true};
    if (job.scratch)
        workers_run(engine->workers, pack_panels, &job, (int)threads);
    else
        error_describe(loader->error, "out of memory");
    if (!job.finite)
        error_describe(loader->error, "tensor %s holds a NaN or an infinity", name);
    free(job.scratch);
    mapping_evict(&loader->file->file);
}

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
    int rows = 0;
    for (int i = 0; i < count; i++) {
        const Name name = matrix_name(loader, &parts[i]);
        if (!load_tensor(loader, &matrices[i], name.text, parts[i].outputs, inputs))
            return 0;
        if (loader->precision == PRECISION_FIXED && matrices[i].type != TENSOR_I8)
            error_describe(loader->error, "tensor %s should be int8", name.text);
        if (count > 1 && matrices[i].rows % LANES)
            error_describe(loader->error, "tensor %s has %zu rows, which is no multiple of %d",
                           name.text, matrices[i].rows, LANES);
        rows += (int)matrices[i].rows;
    }
    return rows;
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
    *linear = (Linear){loader->engine, loader->precision, inputs, outputs, weights, scale, bias};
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

typedef struct {
    const Linear *linear;
    Cell *out;
    const Cell *in;
    int16_t *narrow;
    int tokens, part_rows;
    Cell *steps; /* each token's quantisation step, or in fixed point the bits dropped */
} RowBatch;

static void narrow_inputs(RowBatch *batch)
{
    const Kernels *kernels = &batch->linear->engine->kernels;
    const int columns = PADDED(batch->linear->inputs), limit = matmul_i8_limit(columns);
    for (int token = 0; token < batch->tokens; token++) {
        int16_t *to = batch->narrow + token * columns;
        const Cell *from = batch->in + token * columns;
        if (batch->linear->precision == PRECISION_FIXED)
            batch->steps[token].fixed = kernels->fixed.narrow(to, &from->fixed, limit, columns);
        else
            batch->steps[token].real = kernels->quantize(to, &from->real, limit, columns);
    }
}

static void finish_token(const Linear *linear, Cell *restrict out, Cell step, int first, int rows)
{
    const Kernels *kernels = &linear->engine->kernels;
    const Cell *bias = linear->bias + first;
    if (linear->precision == PRECISION_INT8)
        kernels->dequantize(&out->real, &out->fixed, step.real, &linear->scale[first].real,
                            &bias->real, rows);
    else if (linear->precision == PRECISION_FIXED)
        kernels->fixed.widen(&out->fixed, &out->fixed, step.fixed, &linear->scale[first].fixed,
                             &bias->fixed, rows);
    else
        add_floats(&out->real, &bias->real, rows);
}

static void apply_rows(void *context, int part, int thread)
{
    (void)thread;
    const RowBatch *batch = context;
    const Linear *linear = batch->linear;
    const int first = part * batch->part_rows, stride = PADDED(linear->outputs);
    const int rows = stride - first < batch->part_rows ? stride - first : batch->part_rows;
    const ProductShape shape = {batch->tokens, rows, PADDED(linear->inputs), stride};
    const size_t skipped = (size_t)first * shape.columns;
    Cell *out = batch->out + first;
    if (linear->precision == PRECISION_F32)
        linear->engine->kernels.matmul_f32(&out->real, &batch->in->real,
                                           (const float *)linear->weights + skipped, shape);
    else
        linear->engine->kernels.matmul_i8(&out->fixed, batch->narrow,
                                          (const int8_t *)linear->weights + skipped, shape);
    for (int token = 0; token < batch->tokens; token++, out += stride)
        finish_token(linear, out, batch->steps[token], first, rows);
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
        Cell steps[TOKEN_BATCH];
        RowBatch batch = {linear, out, in, scratch, count, rows_per_part(linear, count), steps};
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

#include "models/nn/packing.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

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

static void pack_coarse_panel(int8_t *panel, const uint8_t *values, size_t rows, size_t columns)
{
    for (size_t row = 0; row < rows; row++, values += columns) {
        size_t column = 0;
        for (; column + 4 <= columns; column += 4)
            memcpy(panel + packed_coarse_index(row, column, 0), values + column, 4);
        memcpy(panel + packed_coarse_index(row, column, 0), values + column, columns - column);
    }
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
    bool coarse;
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
            (job->coarse ? pack_coarse_panel : pack_int8_panel)(
                (int8_t *)packing->packed + first * padded, matrix->data + first * matrix->columns,
                rows, matrix->columns);
            memcpy(packing->scales + first, packing->gains + first, rows * sizeof(float));
        } else {
            convert_panel(job, scratch, first, rows);
        }
    }
}

void pack_matrix(const Packing *packing, const Loader *loader, const char *name)
{
    Engine *engine = loader->engine;
    const size_t threads = workers_count(engine->workers);
    const size_t panels = PADDED(packing->matrix.rows) / LANES;
    PackingJob job = {packing,
                      &engine->kernels,
                      loader->precision == PRECISION_COARSE,
                      calloc(threads * PADDED(packing->matrix.columns), SCRATCH_PER_COLUMN),
                      (panels + threads - 1) / threads,
                      true};
    if (job.scratch)
        workers_run(engine->workers, pack_panels, &job, (int)threads);
    else
        error_describe(loader->error, "out of memory");
    if (!job.finite)
        error_describe(loader->error, "tensor %s holds a NaN or an infinity", name);
    free(job.scratch);
    mapping_evict(&loader->file->file);
}

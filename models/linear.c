#include "models/linear.h"

#include <string.h>

#include "dsp/fixed.h"

enum { TOKEN_BATCH = 8 };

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

static void *pack_int8(const Loader *loader, const Tensor *matrix)
{
    const size_t columns = matrix->columns, padded = PADDED(columns);
    const size_t tiled_rows = matrix->rows / TILE * TILE, tiled_columns = columns / LANES * LANES;
    int8_t *packed = loader_alloc(loader, PADDED(matrix->rows), padded);
    if (!packed)
        return NULL;
    for (size_t row = 0; row < tiled_rows; row += TILE)
        for (size_t column = 0; column < tiled_columns; column += sizeof(Pairs))
            pack_tile(packed + packed_i8_index(row, column, padded),
                      matrix->data + row * columns + column, columns);
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t column = row < tiled_rows ? tiled_columns : 0; column < columns; column++)
            packed[packed_i8_index(row, column, padded)] =
                (int8_t)matrix->data[row * columns + column];
    return packed;
}

static void *pack_f32(const Loader *loader, const Tensor *matrix, const float *scale)
{
    const size_t columns = matrix->columns, padded = PADDED(columns);
    float *packed = loader_alloc(loader, PADDED(matrix->rows) * padded, sizeof *packed);
    for (size_t row = 0; packed && row < matrix->rows; row++)
        for (size_t column = 0; column < columns; column++)
            packed[packed_f32_index(row, column, padded)] =
                (float)(int8_t)matrix->data[row * columns + column] * scale[row];
    return packed;
}

void linear_load(Linear *linear, const Loader *loader, const char *name, int inputs, int outputs)
{
    *linear = (Linear){loader->kernels, loader->precision, inputs, outputs, NULL, NULL, NULL};
    Tensor matrix;
    if (!load_tensor(loader, &matrix, name_format("%s.weight", name).text, outputs, inputs))
        return;
    if (matrix.type != TENSOR_I8)
        error_describe(loader->error, "tensor %s.weight should be int8", name);
    linear->outputs = outputs = (int)matrix.rows;
    linear->bias = load_cells(loader, name_format("%s.bias", name).text, outputs, 1);
    Cell *scale =
        (Cell *)load_floats(loader, name_format("%s.weight_scale", name).text, outputs, 1);
    if (!scale)
        return;
    linear->scale = scale;
    linear->weights = loader->precision == PRECISION_F32 ? pack_f32(loader, &matrix, &scale->real)
                                                         : pack_int8(loader, &matrix);
    for (int row = 0; loader->precision == PRECISION_FIXED && row < outputs; row++)
        scale[row].fixed =
            fixed_from_float(scale[row].real, FIXED_SCALE_BITS, 1 << (FIXED_SCALE_BITS - 1));
}

static void apply_f32(const Linear *linear, Cell *out, const Cell *in, int tokens)
{
    const int rows = PADDED(linear->outputs);
    linear->kernels->matmul_f32(&out->real, &in->real, linear->weights, tokens, rows,
                                PADDED(linear->inputs));
    for (int token = 0; token < tokens; token++, out += rows)
        for (int row = 0; row < rows; row++)
            out[row].real += linear->bias[row].real;
}

static void apply_int8(const Linear *linear, Cell *out, const Cell *in, int tokens, int16_t *narrow)
{
    const Kernels *kernels = linear->kernels;
    const int rows = PADDED(linear->outputs), columns = PADDED(linear->inputs);
    float steps[TOKEN_BATCH];
    for (int token = 0; token < tokens; token++)
        steps[token] = kernels->quantize(narrow + token * columns, &in[token * columns].real,
                                         matmul_i8_limit(columns), columns);
    kernels->matmul_i8(&out->fixed, narrow, linear->weights, tokens, rows, columns);
    for (int token = 0; token < tokens; token++, out += rows)
        kernels->dequantize(&out->real, &out->fixed, steps[token], &linear->scale->real,
                            &linear->bias->real, rows);
}

static void apply_fixed(const Linear *linear, Cell *out, const Cell *in, int tokens,
                        int16_t *narrow)
{
    const int rows = PADDED(linear->outputs), columns = PADDED(linear->inputs);
    int dropped[TOKEN_BATCH];
    for (int token = 0; token < tokens; token++)
        dropped[token] =
            linear->kernels->fixed.narrow(narrow + token * columns, &in[token * columns].fixed,
                                          matmul_i8_limit(columns), columns);
    linear->kernels->matmul_i8(&out->fixed, narrow, linear->weights, tokens, rows, columns);
    for (int token = 0; token < tokens; token++, out += rows)
        linear->kernels->fixed.widen(&out->fixed, &out->fixed, dropped[token],
                                     &linear->scale->fixed, &linear->bias->fixed, rows);
}

void linear_apply(const Linear *linear, Cell *out, const Cell *in, int tokens, int16_t *scratch)
{
    for (; tokens > 0; tokens -= TOKEN_BATCH) {
        const int batch = tokens < TOKEN_BATCH ? tokens : TOKEN_BATCH;
        if (linear->precision == PRECISION_F32)
            apply_f32(linear, out, in, batch);
        else if (linear->precision == PRECISION_INT8)
            apply_int8(linear, out, in, batch, scratch);
        else
            apply_fixed(linear, out, in, batch, scratch);
        in += batch * PADDED(linear->inputs);
        out += batch * PADDED(linear->outputs);
    }
}

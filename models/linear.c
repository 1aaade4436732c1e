#include "models/linear.h"

#include <string.h>

#include "dsp/fixed.h"

enum { TOKEN_BATCH = 8 };

static void *pack_int8(const Loader *loader, const Tensor *matrix)
{
    const size_t columns = matrix->columns, padded = PADDED(columns);
    int8_t *packed = loader_alloc(loader, PADDED(matrix->rows), padded);
    for (size_t row = 0; packed && row < matrix->rows; row++) {
        const uint8_t *from = matrix->data + row * columns;
        int8_t *to = packed + packed_i8_index(row, 0, padded);
        for (size_t column = 0; column + 2 <= columns; column += 2)
            memcpy(to + column * LANES, from + column, 2);
        if (columns % 2)
            to[(columns - 1) * LANES] = (int8_t)from[columns - 1];
    }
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
    Cell *scale = (Cell *)load_floats(loader, name_format("%s.weight_scale", name).text, outputs, 1);
    if (!scale)
        return;
    linear->scale = scale;
    linear->weights = loader->precision == PRECISION_F32 ? pack_f32(loader, &matrix, &scale->real)
                                                         : pack_int8(loader, &matrix);
    for (int row = 0; loader->precision == PRECISION_FIXED && row < outputs; row++)
        scale[row].fixed = fixed_from_float(scale[row].real, FIXED_SCALE_BITS, 1 << FIXED_SCALE_BITS);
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

static void apply_fixed(const Linear *linear, Cell *out, const Cell *in, int tokens, int16_t *narrow)
{
    const int rows = PADDED(linear->outputs), columns = PADDED(linear->inputs);
    int dropped[TOKEN_BATCH];
    for (int token = 0; token < tokens; token++)
        dropped[token] = fixed_narrow(narrow + token * columns, &in[token * columns].fixed,
                                      matmul_i8_limit(columns), columns);
    linear->kernels->matmul_i8(&out->fixed, narrow, linear->weights, tokens, rows, columns);
    for (int token = 0; token < tokens; token++, out += rows)
        fixed_widen(&out->fixed, &out->fixed, dropped[token], &linear->scale->fixed,
                    &linear->bias->fixed, rows);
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

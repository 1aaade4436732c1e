/* A .npy array of numbers, read as rows in whatever type and order it was saved. */
#ifndef CLI_INSPECT_ARRAY_H
#define CLI_INSPECT_ARRAY_H

#include "models/base/mapping.h"
#include "src/formats/coded/npy_header.h"

/* Starts as all zeros. */
typedef struct {
    Input *input;
    NpyHeader header;
    Mapping file;
    const uint8_t *items;
    int64_t rows;
    int columns;
} Array;

/* The shape of one row: a scalar, a vector or a matrix. */
typedef struct {
    int dimensions, lengths[2];
} RowShape;

/* Accepts [n, ...], [1, n, ...] or a single row. Close the array even on failure. */
int array_open(Array *array, Input *input, RowShape shape);
void array_close(Array *array);

/* Both refuse values that a network cannot take, and name their position. */
int array_read_floats(const Array *array, int64_t row, float *values);
int array_read_integer(const Array *array, int64_t row, int column, int32_t most, int32_t *value);

#endif

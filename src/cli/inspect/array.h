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

/* What a row looks like: a number, a vector or a matrix. */
typedef struct {
    int dimensions, lengths[2];
} RowShape;

/* Takes [n, ...], the same in a batch of one, or a single row. Close the array either way. */
int array_open(Array *array, Input *input, RowShape shape);
void array_close(Array *array);

/* Both refuse what a network cannot take, and say where it is. */
int array_read_floats(const Array *array, int64_t row, float *values);
int array_read_integer(const Array *array, int64_t row, int column, int32_t most, int32_t *value);

#endif

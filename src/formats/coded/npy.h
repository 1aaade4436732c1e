/* NumPy's .npy format. */
#ifndef FORMATS_CODED_NPY_H
#define FORMATS_CODED_NPY_H

#include "models/base/mapping.h"
#include "src/base/input.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_MAX_DIMENSIONS = 8, NPY_WRITTEN_SIZE = 128 };

typedef struct {
    char kind; /* as NumPy's: 'i', 'u', 'f' and so on */
    int item_size;
    bool big_endian, fortran_order;
    int dimensions;
    int64_t shape[NPY_MAX_DIMENSIONS];
} NpyHeader;

/* Leaves the input at the first item. */
int npy_read_header(NpyHeader *header, Input *input);
/* For items of up to 8 bytes. A float gives its bits. */
int64_t npy_integer(const NpyHeader *header, const uint8_t *item);
/* For a little-endian matrix in C order, such as "<i2". */
void npy_build_header(uint8_t bytes[NPY_WRITTEN_SIZE], const char *type, int64_t rows, int columns);

/* A mapped array of numbers of any type, in either order, read as rows. Zero-initialise it. */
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
/* Its last step, for an array whose size is set. `origin` is input_make_seekable()'s result. */
int array_map(Array *array, int64_t origin);
void array_close(Array *array);

/* Both refuse values that a network cannot take, and name their position. */
int array_read_floats(const Array *array, int64_t row, float *values);
int array_read_integer(const Array *array, int64_t row, int column, int32_t most, int32_t *value);

#endif

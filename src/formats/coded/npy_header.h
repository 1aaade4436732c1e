/* The header of NumPy's .npy format. */
#ifndef FORMATS_CODED_NPY_HEADER_H
#define FORMATS_CODED_NPY_HEADER_H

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

#endif

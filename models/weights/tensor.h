/* An array of weights, as some file stores it. */
#ifndef WEIGHTS_TENSOR_H
#define WEIGHTS_TENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { TENSOR_I8, TENSOR_F16, TENSOR_BF16, TENSOR_F32, TENSOR_TYPES } TensorType;

/* `bits`-wide indices, low bit first. Each `group` of them has a table of 2^bits values. */
typedef struct {
    const uint8_t *indices; /* NULL for a plain tensor */
    int bits;
    size_t group;
} Palette;

/* A vector has one column. Dimensions past the first count as columns. */
typedef struct {
    TensorType type;
    size_t rows, columns;
    const uint8_t *data; /* the values, or the palette's tables */
    Palette palette;
} Tensor;

/* By its name in a safetensors file. */
bool tensor_type_named(TensorType *type, const char *name);
size_t tensor_item_size(TensorType type);

/* Adds a dimension to a tensor that began as 1 x 1. Returns false for one of absurd length. */
bool tensor_add_dimension(Tensor *tensor, size_t index, int64_t length);

/* Converts `count` values from `first` on. Returns false if one is NaN or infinite. */
bool tensor_read(const Tensor *tensor, size_t first, size_t count, float *values);

#endif

/* Reads a safetensors file that is already in memory. */
#ifndef MODELS_SAFETENSORS_H
#define MODELS_SAFETENSORS_H

#include <stddef.h>
#include <stdint.h>

#include "models/error.h"

typedef struct {
    struct json_t *index;
    const uint8_t *data;
    size_t size;
} Safetensors;

typedef enum { TENSOR_I8, TENSOR_F16, TENSOR_F32 } TensorType;

/* A vector has one column. Dimensions past the first count as columns. */
typedef struct {
    TensorType type;
    size_t rows, columns;
    const uint8_t *data;
} Tensor;

/* `bytes` outlives the result. */
int safetensors_open(Safetensors *file, const uint8_t *bytes, size_t size, Error *error);
void safetensors_close(Safetensors *file);

/* Succeeds only if the tensor lies wholly inside the file. */
int safetensors_find(const Safetensors *file, const char *name, Tensor *tensor, Error *error);
/* Returns NULL if there is no such key. */
const char *safetensors_metadata(const Safetensors *file, const char *key);

/* Converts all of a tensor. Returns false if a value is NaN or infinite. */
bool tensor_to_floats(const Tensor *tensor, float *values);

#endif

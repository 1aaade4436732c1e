/* The constants of a Core ML program: blobs in its weight file, palettes, and values in its text.
 */
#ifndef MODELS_IMPORT_COREML_CONSTANTS_H
#define MODELS_IMPORT_COREML_CONSTANTS_H

#include "models/base/mapping.h"
#include "models/import/coreml/mil.h"
#include "models/weights/tensor.h"

#define BUNDLE_WEIGHTS "weights/weight.bin"

typedef struct {
    Tensor tensor;
    MilType type; /* without a shape, the tensor is one column */
} Constant;

typedef struct {
    const MilFunction *function;
    Mapping weights;
    Arena *arena; /* for values in the text */
} ConstantSource;

/* Whether an operand is a tensor that the weight file holds in floats, plainly or packed. */
bool is_stored_weight(const MilFunction *function, Text operand);

/* `operand` is a variable or a literal. `problem` gets a message to follow the tensor's name. */
int constant_read(Constant *constant, const ConstantSource *source, Text operand, Error *problem);

#endif

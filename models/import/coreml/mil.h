/*
 * Reads a Core ML program (MIL): its text, far enough to tell which operation uses which constant,
 * and the constants themselves.
 */
#ifndef MODELS_IMPORT_COREML_MIL_H
#define MODELS_IMPORT_COREML_MIL_H

#include "models/base/arena.h"
#include "models/base/error.h"
#include "models/base/mapping.h"
#include "models/base/utf8.h"
#include "models/weights/tensor.h"

enum { MAX_MIL_BYTES = 16 << 20, MAX_MIL_FUNCTIONS = 16, MAX_MIL_RANK = 8 };

/* A statement: TYPE result = kind(arguments)[attributes]. Of several results, the last is kept. */
typedef struct {
    Text result, kind, arguments, attributes;
} MilOperation;

typedef struct {
    Text name, inputs;
    MilOperation *operations; /* in order */
    const MilOperation **by_result;
    size_t count;
} MilFunction;

typedef struct {
    MilFunction functions[MAX_MIL_FUNCTIONS];
    int count;
} MilProgram;

/* A type such as tensor<fp16, [2, 3]>. The rank is -1 for a tensor whose type was left out. */
typedef struct {
    Text item;
    int rank;
    int64_t shape[MAX_MIL_RANK];
} MilType;

/* The program points into `text`. */
int mil_parse(MilProgram *program, Text text, Arena *arena, Error *error);

/* These return NULL, or a text whose start is NULL, if there is no such thing. */
const MilFunction *mil_function(const MilProgram *program, const char *name);
/* The value of `key` in a list of KEY = VALUE. */
Text mil_field(Text list, const char *key);
/* The type of one of the function's inputs. */
Text mil_input(const MilFunction *function, const char *name);

/* Reads the type that a value starts with. Returns false for a damaged one. */
bool mil_type(MilType *type, Text value);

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

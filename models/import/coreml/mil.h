/* Reads the text of a Core ML program, far enough to tell which operation uses which constant. */
#ifndef MODELS_IMPORT_COREML_MIL_H
#define MODELS_IMPORT_COREML_MIL_H

#include "models/base/arena.h"
#include "models/base/error.h"
#include "models/base/utf8.h"

enum { MAX_MIL_BYTES = 16 << 20, MAX_MIL_FUNCTIONS = 16, MAX_MIL_RANK = 8 };

/*
 * One statement: TYPE result = kind(arguments)[attributes]. Of several results, the last is kept.
 */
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
const MilOperation *mil_definition(const MilFunction *function, Text variable);
/* The value of `key` in a list of KEY = VALUE. */
Text mil_field(Text list, const char *key);
/* The type of one of the function's inputs. */
Text mil_input(const MilFunction *function, const char *name);
/* The text inside the first pair of parentheses. */
Text mil_contents(Text value);

/* Reads the type that a value starts with. Returns false for a damaged one. */
bool mil_type(MilType *type, Text value);

bool text_is(Text text, const char *word);

#endif

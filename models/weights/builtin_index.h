/*
 * The index of a built-in file is compact JSON without escapes, with its metadata first and each
 * entry's members in one order. A full parser would take a fifth of the program's start-up.
 */
#ifndef WEIGHTS_BUILTIN_INDEX_H
#define WEIGHTS_BUILTIN_INDEX_H

#include "models/weights/tensor.h"

/*
 * `entry` is a tensor's opening brace, and `data` the index's end. Returns what follows the entry,
 * or NULL if its type is unsupported.
 */
const char *builtin_index_entry(Tensor *tensor, const char *entry, const uint8_t *data);

#endif

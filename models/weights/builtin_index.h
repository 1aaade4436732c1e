/*
 * The safetensors package writes an index as compact JSON without escapes, with its metadata first
 * and each entry's members in one order. A full parser would take a fifth of the program's
 * start-up.
 */
#ifndef WEIGHTS_BUILTIN_INDEX_H
#define WEIGHTS_BUILTIN_INDEX_H

#include "dsp/bytes.h"
#include "models/weights/tensor.h"

/*
 * `entry` is a tensor's opening brace, and `data` all that follows the index. Returns what follows
 * the entry, or NULL if it is damaged or unsupported.
 */
const char *builtin_index_entry(Tensor *tensor, const char *entry, Bytes data);

#endif

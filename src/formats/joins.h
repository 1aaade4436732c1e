/* Splits concatenated files at marks: file and tag signatures too long to occur by chance. */
#ifndef FORMATS_JOINS_H
#define FORMATS_JOINS_H

#include "src/base/input.h"

typedef enum {
    MARK_OGG = 1,
    MARK_MATROSKA = 2,
    MARK_OTHER_FILE = 4,
    MARK_ID3 = 8,
    MARK_APE_TAG = 16,
    MARK_INFO_LIST = 32, /* the chunk that may end a WAV file of unknown size */
    MARK_FILE = MARK_OGG | MARK_MATROSKA | MARK_OTHER_FILE,
    MARK_TAG = MARK_ID3 | MARK_APE_TAG,
} Mark;

enum { MARK_SIZE = 12 };

/* Both return the Mark that the bytes start with, or 0. */
unsigned mark_at(Bytes bytes);
unsigned mark_ahead(Input *input);

/*
 * Returns how many buffered bytes, up to `most`, are known to precede any of `marks`. Waits
 * for `least`, and gives fewer only at a mark or at the end. A mark at the position `start` is the
 * current file's own, and does not count.
 */
size_t bytes_before_mark(Input *input, unsigned marks, int64_t start, size_t least, size_t most);
/* Skips up to `count` bytes, and stops at a mark. Returns how many it skipped. */
int64_t skip_to_mark(Input *input, unsigned marks, int64_t start, int64_t count);

/* Whether four bytes could name a chunk or a box. */
bool is_four_letter_name(const uint8_t *name);

/* Skips ID3 and APE tags, which taggers put around any format. Returns whether there was one. */
bool skip_tags(Input *input);

#endif

/* Names what a tree leaves out, without flooding the log for a corpus with a text beside each clip.
 */
#ifndef CONVERT_SKIPPED_FILES_H
#define CONVERT_SKIPPED_FILES_H

#include <stddef.h>

enum { MAX_SKIPPED_KINDS = 32 };

/* Starts as zeros. A kind is a reason and an extension, and the last takes all further ones. */
typedef struct {
    struct SkippedKind {
        const char *reason;
        char extension[16];
        size_t count;
    } kinds[MAX_SKIPPED_KINDS];
} SkippedFiles;

/* Names the first few of each kind. `reason` is a constant. */
void skipped_add(SkippedFiles *skipped, const char *path, const char *reason);
/* Counts the rest. */
void skipped_finish(const SkippedFiles *skipped);

#endif

/* Names what a tree leaves out, without flooding the log for a corpus with a text beside each clip.
 */
#ifndef CONVERT_SKIPPED_FILES_H
#define CONVERT_SKIPPED_FILES_H

#include <stddef.h>

enum { MAX_SKIPPED_KINDS = 32 };

/* Starts as zeros. Files are grouped by reason and extension. The last group takes any overflow. */
typedef struct {
    struct SkippedKind {
        const char *reason;
        char extension[16];
        size_t count;
    } kinds[MAX_SKIPPED_KINDS];
} SkippedFiles;

/* Logs the first few files of each group. `reason` must be a string constant. */
void skipped_add(SkippedFiles *skipped, const char *path, const char *reason);
/* Logs how many files were not named. */
void skipped_finish(const SkippedFiles *skipped);

#endif

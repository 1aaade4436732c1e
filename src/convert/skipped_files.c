#include "src/convert/skipped_files.h"

#include <stdio.h>
#include <string.h>

#include "src/base/log.h"

enum { NAMED_OF_A_KIND = 10 };

void skipped_add(SkippedFiles *skipped, const char *path, const char *reason)
{
    struct SkippedKind wanted = {.reason = reason}, *kind = skipped->kinds;
    const char *dot = strrchr(basename(path), '.');
    snprintf(wanted.extension, sizeof wanted.extension, "%s", dot ? dot : "");
    while (kind < skipped->kinds + MAX_SKIPPED_KINDS - 1 && kind->count > 0 &&
           (kind->reason != reason || strcasecmp(kind->extension, wanted.extension) != 0))
        kind++;
    if (kind->count == 0)
        *kind = wanted;
    if (++kind->count <= NAMED_OF_A_KIND)
        log_note("skipped %s: %s", path, reason);
}

void skipped_finish(const SkippedFiles *skipped)
{
    for (int i = 0; i < MAX_SKIPPED_KINDS; i++) {
        const struct SkippedKind *kind = &skipped->kinds[i];
        if (kind->count <= NAMED_OF_A_KIND)
            continue;
        if (i == MAX_SKIPPED_KINDS - 1)
            log_note("skipped %zu more files of various kinds", kind->count - NAMED_OF_A_KIND);
        else
            log_note("skipped %zu more files named *%s: %s", kind->count - NAMED_OF_A_KIND,
                     kind->extension, kind->reason);
    }
}

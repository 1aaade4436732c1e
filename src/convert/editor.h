/* A sink that cuts frames to --start and --duration, and gives each stream its tags. */
#ifndef CONVERT_EDITOR_H
#define CONVERT_EDITOR_H

#include "src/convert/job.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/music/report.h"

typedef struct Editor Editor;

/*
 * Wraps `source->sink`, which the caller still owns. `is_stored` says that the source is codes,
 * since audio is cut before it is coded. Returns NULL on failure. Release with free().
 */
Editor *editor_insert(CodeSource *source, const Job *job, bool is_stored);
/* Takes the source's result, which is -1 also when the editor has stopped it at the span's end. */
int editor_conclude(Editor *editor, int result);

#endif

/*
 * The stages of a conversion. Frames go from a source through the editor and the recoder, to a
 * writer of codes or to the audio sink.
 */
#ifndef CONVERT_STAGES_H
#define CONVERT_STAGES_H

#include "src/convert/job.h"

/* Draws a bar on a terminal, and holds the job to its limit and its stopper. */
typedef struct {
    const Job *job;
    Input *input;
    bool shown;
    double seconds, started, next_draw;
} Progress;

Progress progress_begin(const Job *job, Input *input, bool may_show);
int progress_advance(Progress *progress, double seconds);
void progress_end(const Progress *progress);

/* Cuts frames to --start and --duration, and gives each stream its tags. */
typedef struct Editor Editor;

/*
 * Wraps `source->sink`, which the caller still owns. `is_stored` says that the source is codes,
 * since audio is cut before it is coded. Returns NULL on failure. Release with free().
 */
Editor *editor_insert(CodeSource *source, Progress *progress, bool is_stored);
/* Takes the source's result, which is -1 also when the editor has stopped it at the span's end. */
int editor_conclude(Editor *editor, int result);

/*
 * Gives stored codes the model and the codebooks that the job asks for. It takes over `next`, and
 * returns NULL on failure.
 */
FrameSink *recoder_create(FrameSink *next, const Job *job, Input *input, Codecs *codecs);

/*
 * Plays frames into `writer`, which it takes over. If that is NULL, the first stream's format opens
 * one on `output`. Returns NULL on failure.
 */
FrameSink *audio_sink_create(Output *output, const Job *job, Input *input, AudioWriter *writer);

/* Writes the time and the probability of speech for each frame. Returns NULL on failure. */
AudioWriter *activity_writer_create(Output *output, const SpeechcodecModel *model);

/*
 * Defers Ctrl-C while recording from a pipe: the input ends, the output is finished, and only then
 * does the signal end the process.
 */

/* Applies if the input is a pipe or a device, and the output is written in place. */
void interruption_defer(Input *input, const Output *output);
/* Call before committing: a result that a signal cut short then replaces no file. */
void interruption_spare_old_file(Output *output);
/* If a signal was deferred, logs any failure and raises the signal. */
void interruption_deliver(const Error *error);

#endif

/* The progress of a conversion. */
#include <stdio.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/convert/stages.h"

static void describe(const Progress *progress, char *text, size_t size, bool done)
{
    const Input *input = progress->input;
    int used = 0;
    if (done || (S_ISREG(input->status.st_mode) && input->position <= input->status.st_size &&
                 input->position > 0)) {
        const int percent =
            done ? 100 : (int)(100.0 * (double)input->position / (double)input->status.st_size);
        used = draw_bar(text, size, percent);
    }
    const long seconds = (long)progress->seconds;
    snprintf(text + used, size - used, "%ld:%02ld:%02ld  %.0fx real time", seconds / 3600,
             seconds / 60 % 60, seconds % 60,
             progress->seconds / (clock_now() - progress->started));
}

int progress_advance(Progress *progress, double seconds)
{
    const Job *job = progress->job;
    progress->seconds += seconds;
    if (job->most_seconds && progress->seconds > job->most_seconds)
        return FAIL_FOR(FAULT_SIZE, progress->input->error,
                        "the audio is longer than the limit of %d s", job->most_seconds);
    if (progress->shown && clock_now() >= progress->next_draw) {
        char text[128];
        describe(progress, text, sizeof text, false);
        log_status(text);
        progress->next_draw = clock_now() + STATUS_INTERVAL;
    }
    return check_stopper(job->stopper, progress->input->error);
}

Progress progress_begin(const Job *job, Input *input, bool may_show)
{
    return (Progress){.job = job,
                      .input = input,
                      .shown = may_show && !input->quiet && log_shows(LEVEL_INFO) &&
                               isatty(STDERR_FILENO),
                      .started = clock_now()};
}

void progress_end(const Progress *progress)
{
    char text[128];
    if (!progress->shown)
        return;
    describe(progress, text, sizeof text, true);
    log_status(NULL);
    fprintf(stderr, "%s\n", text);
}

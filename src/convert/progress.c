#include "src/convert/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "src/base/clock.h"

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

static int begin(FrameSink *base, const Stream *stream)
{
    FrameSink *next = ((Progress *)base)->next;
    return next->begin(next, stream);
}

static int frame(FrameSink *base, const uint16_t *codes)
{
    Progress *progress = (Progress *)base;
    progress->seconds += progress->frame_seconds;
    if (clock_now() >= progress->next_draw) {
        char text[128];
        describe(progress, text, sizeof text, false);
        log_status(text);
        progress->next_draw = clock_now() + STATUS_INTERVAL;
    }
    return progress->next->frame(progress->next, codes);
}

static int end(FrameSink *base)
{
    FrameSink *next = ((Progress *)base)->next;
    return next->end(next);
}

static int finish(FrameSink *base)
{
    Progress *progress = (Progress *)base;
    if (progress->next->finish(progress->next) < 0)
        return -1;
    char text[128];
    describe(progress, text, sizeof text, true);
    log_status(NULL);
    fprintf(stderr, "%s\n", text);
    return 0;
}

FrameSink *progress_wrap(Progress *progress, FrameSink *next, const Input *input,
                         const SpeechcodecModel *model)
{
    *progress = (Progress){
        {begin, frame, end, finish, NULL}, next, input, frame_seconds(model), 0, clock_now(), 0};
    return isatty(STDERR_FILENO) ? &progress->base : next;
}

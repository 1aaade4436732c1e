#include "src/formats/picture/picture.h"

#include <stdio.h>
#include <stdlib.h>

#include "dsp/signal/resampler.h"
#include "src/formats/picture/canvas.h"
#include "src/formats/picture/sonogram.h"

#define RANGE_DB 80.0f

enum { LEFT = 52, RIGHT = 16, TITLE = 26, FOOT = 28, PLOT_WIDTH = 1200 };

typedef struct {
    AudioWriter base;
    Output *output;
    AudioSink original;
    Resampler *resampler; /* NULL if there is no original */
    Sonogram *before, *after;
} Picture;

int picture_begin(AudioWriter *base, int source_rate)
{
    Picture *picture = (Picture *)base;
    if (!picture->before) {
        base->format.rate = source_rate < SPEECH_RATE         ? SPEECH_RATE
                            : source_rate < SONOGRAM_MAX_RATE ? source_rate
                                                              : SONOGRAM_MAX_RATE;
        picture->before = sonogram_create(base->format.rate);
        picture->after = sonogram_create(base->format.rate);
    }
    return picture->before && picture->after ? 0 : FAIL_NO_MEMORY(picture->output->error);
}

static int begin_original(void *context, AudioFormat format)
{
    Picture *picture = context;
    if (picture_begin(&picture->base, format.rate) < 0)
        return -1;
    if (picture->resampler)
        resampler_finish(picture->resampler);
    resampler_destroy(picture->resampler);
    picture->resampler =
        resampler_create(format.rate, picture->before->rate, 1, sonogram_push, picture->before);
    return picture->resampler ? 0 : FAIL_NO_MEMORY(picture->output->error);
}

static int take_original(void *context, const float *samples, size_t count)
{
    return resampler_push(((Picture *)context)->resampler, samples, count);
}

static int take_decoded(AudioWriter *base, const float *samples, size_t count)
{
    return sonogram_push(((Picture *)base)->after, samples, count);
}

static float peak_power(const Sonogram *sonogram)
{
    float peak = 1e-8f;
    for (int64_t hop = 0; hop < sonogram->hops; hop += sonogram->hops_per_column)
        for (int row = 0; row < sonogram->rows; row++)
            peak = fmaxf(peak, sonogram_power(sonogram, hop, row));
    return peak;
}

static void draw_frequency_axis(Canvas *canvas, int bottom, const Sonogram *sonogram)
{
    for (int hertz = 0; hertz <= sonogram->rate / 2; hertz += 2000) {
        char label[16];
        snprintf(label, sizeof label, "%d KHZ", hertz / 1000);
        const int height = 2 * hertz * (sonogram->rows - GLYPH_HEIGHT) / sonogram->rate;
        canvas_text(canvas, 6, bottom - GLYPH_HEIGHT - height, label);
    }
}

static void draw_panel(Canvas *canvas, int top, const char *title, const Sonogram *sonogram,
                       float peak)
{
    const int bottom = top + TITLE + sonogram->rows - 1;
    canvas_text(canvas, LEFT, top + (TITLE - GLYPH_HEIGHT) / 2, title);
    for (int x = 0; x < PLOT_WIDTH; x++) {
        for (int row = 0; row < sonogram->rows; row++) {
            const float decibels =
                10 * log10f(sonogram_power(sonogram, sonogram->hops * x / PLOT_WIDTH, row) / peak +
                            1e-20f);
            canvas_set(canvas, LEFT + x, bottom - row, (int)(255 * (1 + decibels / RANGE_DB)));
        }
    }
    draw_frequency_axis(canvas, bottom, sonogram);
}

static void draw_time_axis(Canvas *canvas, int top, double seconds)
{
    double step = 0.01;
    for (int i = 0; step * 12 < seconds; i++)
        step *= i % 3 == 1 ? 2.5 : 2;
    for (int tick = 0; tick * step < seconds; tick++) {
        const int x = LEFT + (int)(PLOT_WIDTH * tick * step / seconds);
        char label[32];
        snprintf(label, sizeof label, "%.10g S", tick * step);
        for (int y = 0; y < 5; y++)
            canvas_set(canvas, x, top + y, 255);
        canvas_text(canvas, x, top + 9, label);
    }
}

static int finish(AudioWriter *base)
{
    Picture *picture = (Picture *)base;
    const int panels = picture->resampler ? 2 : 1, panel = TITLE + picture->after->rows;
    Canvas *canvas = canvas_create(LEFT + PLOT_WIDTH + RIGHT, panels * panel + FOOT);
    if (!canvas)
        return FAIL_NO_MEMORY(picture->output->error);
    if (picture->resampler)
        resampler_finish(picture->resampler);
    const float peak = fmaxf(peak_power(picture->before), peak_power(picture->after));
    if (panels == 2)
        draw_panel(canvas, 0, "BEFORE", picture->before, peak);
    draw_panel(canvas, (panels - 1) * panel, "AFTER", picture->after, peak);
    draw_time_axis(canvas, panels * panel,
                   (double)picture->after->hops * picture->after->hop / picture->after->rate);
    const int result = canvas_save(canvas, picture->output);
    free(canvas);
    return result;
}

static void destroy(AudioWriter *base)
{
    Picture *picture = (Picture *)base;
    resampler_destroy(picture->resampler);
    sonogram_destroy(picture->before);
    sonogram_destroy(picture->after);
    free(picture);
}

AudioWriter *picture_create(Output *output, const AudioSink **original)
{
    Picture *picture = malloc(sizeof *picture);
    if (!picture) {
        error_describe(output->error, "out of memory");
        return NULL;
    }
    *picture = (Picture){.base = {{SPEECH_RATE, 1}, take_decoded, finish, destroy},
                         .output = output,
                         .original = {begin_original, take_original, picture}};
    *original = &picture->original;
    return &picture->base;
}

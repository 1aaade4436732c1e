#include "src/formats/picture/picture.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/resampler.h"
#include "src/formats/picture/sonogram.h"

enum { GLYPH_HEIGHT = 10, GLYPH_ADVANCE = 8, SHADES = 256 };

/* An image of 256 shades, from black through red to white. */
typedef struct {
    int width, height;
    uint8_t *pixels;
} Canvas;

/* What falls outside the canvas is left out. */
static void canvas_set(Canvas *canvas, int x, int y, int shade)
{
    if (x >= 0 && x < canvas->width && y >= 0 && y < canvas->height)
        canvas->pixels[y * canvas->width + x] = shade < 0 ? 0 : shade < SHADES ? shade : SHADES - 1;
}

/* Knows digits, and the few letters that the spectrogram's labels use. */
static void canvas_text(Canvas *canvas, int x, int y, const char *text)
{
    /* Three dots by five: an octal digit for each row, from the top. */
    static const char letters[] = "0123456789.ABEFHKORSTZ";
    static const uint16_t glyphs[] = {
        075557, 026227, 071747, 071717, 055711, 074717, 074757, 071111, 075757, 075717, 000002,
        025755, 065656, 074647, 074644, 055755, 055655, 025552, 065655, 034216, 072222, 071247};
    for (; *text; text++, x += GLYPH_ADVANCE) {
        const char *letter = strchr(letters, *text);
        for (int row = 0; letter && row < GLYPH_HEIGHT; row++)
            for (int column = 0; column < 6; column++)
                if (glyphs[letter - letters] >> (14 - row / 2 * 3 - column / 2) & 1)
                    canvas_set(canvas, x + column, y + row, SHADES - 1);
    }
}

static void fill_palette(uint8_t palette[SHADES][3])
{
    static const uint8_t stops[][3] = {{0, 0, 0},      {50, 15, 100},  {150, 35, 110},
                                       {230, 85, 50},  {250, 185, 40}, {255, 255, 235},
                                       {255, 255, 235}};
    const int step = (SHADES - 1) / 5;
    for (int shade = 0; shade < SHADES; shade++) {
        const int below = shade / step, part = shade % step;
        for (int i = 0; i < 3; i++)
            palette[shade][i] =
                (stops[below][i] * (step - part) + stops[below + 1][i] * part) / step;
    }
}

static int canvas_save(const Canvas *canvas, Output *output)
{
    uint8_t palette[SHADES][3];
    fill_palette(palette);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = canvas->width,
                       .height = canvas->height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = SHADES};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = malloc(size);
    if (!bytes)
        return FAIL_NO_MEMORY(output->error);
    const int result =
        png_image_write_to_memory(&image, bytes, &size, 0, canvas->pixels, 0, palette)
            ? output_write(output, bytes, size)
            : FAIL(output->error, "%s: cannot draw: %s", output->name, image.message);
    free(bytes);
    return result;
}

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
    const int width = LEFT + PLOT_WIDTH + RIGHT, height = panels * panel + FOOT;
    Canvas *canvas = &(Canvas){width, height, calloc(width, height)};
    if (!canvas->pixels)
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
    free(canvas->pixels);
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
    Picture *picture = allocate(sizeof *picture, output->error);
    if (!picture)
        return NULL;
    *picture = (Picture){.base = {{SPEECH_RATE, 1}, take_decoded, finish, destroy},
                         .output = output,
                         .original = {begin_original, take_original, picture}};
    *original = &picture->original;
    return &picture->base;
}

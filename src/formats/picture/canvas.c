#include "src/formats/picture/canvas.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { SHADES = 256 };

Canvas *canvas_create(int width, int height)
{
    Canvas *canvas = calloc(1, sizeof *canvas + (size_t)width * height);
    if (canvas)
        *canvas = (Canvas){width, height};
    return canvas;
}

void canvas_set(Canvas *canvas, int x, int y, int shade)
{
    if (x >= 0 && x < canvas->width && y >= 0 && y < canvas->height)
        canvas->pixels[y * canvas->width + x] = shade < 0 ? 0 : shade < SHADES ? shade : SHADES - 1;
}

void canvas_text(Canvas *canvas, int x, int y, const char *text)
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

int canvas_save(const Canvas *canvas, Output *output)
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

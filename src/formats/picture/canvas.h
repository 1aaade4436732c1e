/* A picture of 256 shades from black through red to white, with lettering, saved as PNG. */
#ifndef FORMATS_PICTURE_CANVAS_H
#define FORMATS_PICTURE_CANVAS_H

#include "src/base/output.h"

enum { GLYPH_HEIGHT = 10, GLYPH_ADVANCE = 8 };

typedef struct {
    int width, height;
    uint8_t pixels[];
} Canvas;

/* Returns a black canvas, or NULL when memory runs out. Release with free(). */
Canvas *canvas_create(int width, int height);

/* What falls outside the canvas is left out. */
void canvas_set(Canvas *canvas, int x, int y, int shade);
/* Knows digits, and the few letters that the spectrogram's labels use. */
void canvas_text(Canvas *canvas, int x, int y, const char *text);

int canvas_save(const Canvas *canvas, Output *output);

#endif

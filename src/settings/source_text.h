/*
 * Prepares a settings file for libconfig 1.5, which rejects a byte-order mark, a last comment with
 * no newline, a dotted key and a name that comes twice, wraps large integers, and exits if told to
 * include a directory.
 */
#ifndef SETTINGS_SOURCE_TEXT_H
#define SETTINGS_SOURCE_TEXT_H

#include <stdio.h>

#include "models/base/error.h"

enum { MAX_SOURCE_FILES = 64 };

/* Maps lines back through includes: `first_line` of the result is `own_line` of `path`. */
typedef struct {
    int first_line, own_line;
    const char *path;
} SourceSpan;

/* Starts as all zeros. */
typedef struct {
    char *text;
    size_t size;
    FILE *stream;
    int lines, name_count, file_count, span_count;
    char *paths[MAX_SOURCE_FILES];
    SourceSpan spans[2 * MAX_SOURCE_FILES];
} SourceText;

/* Each sets `text`. Call source_text_release() whether or not it succeeds. */
int source_text_from_file(SourceText *source, const char *path, Error *error);
int source_text_from_string(SourceText *source, const char *name, const char *text, Error *error);
void source_text_release(SourceText *source);

typedef struct {
    char text[512];
} SourcePlace;

/* "FILE:LINE" for a line of `text`. */
SourcePlace source_text_place(const SourceText *source, int line);

typedef struct {
    char text[128];
} SourceName;

/* Turns a name that libconfig reports back into what the user wrote. */
SourceName source_text_name(const char *name);

#endif

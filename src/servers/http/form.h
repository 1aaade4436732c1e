/* Reads multipart/form-data (RFC 7578), as liberally as clients write it. */
#ifndef SERVERS_HTTP_FORM_H
#define SERVERS_HTTP_FORM_H

#include "models/base/error.h"
#include "models/base/utf8.h"

enum { MAX_BOUNDARY = 256, MAX_PART_NAME = 128 };

typedef struct {
    char delimiter[MAX_BOUNDARY + 4]; /* a line feed, two hyphens and the boundary */
    Text rest;
    bool started, ended, bare_line_feeds;
} Form;

typedef struct {
    char name[MAX_PART_NAME + 1]; /* cut if it is longer; empty if there is none */
    bool is_file;
    Text content;
} FormPart;

bool is_form_type(const char *content_type);

/* Afterwards, set `rest` to the whole body. */
int form_begin(Form *form, const char *content_type, Error *error);
/* Returns 1, or 0 after the last part, or -1. */
int form_next(Form *form, FormPart *part, Error *error);

#endif

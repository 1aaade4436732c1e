/* Additions to Jansson. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

#include "models/base/utf8.h"

/* As json_string(), but bytes that are not UTF-8 become question marks. */
json_t *json_text(const char *text);
/* The same, but null for an empty text. */
json_t *json_text_or_null(const char *text);
/* Rounds to a multiple of `step`. A step of 1 gives an integer. */
json_t *json_rounded(double value, double step);

/* A string member of `object`, which may hold zeros. Its start is NULL if there is none. */
Text json_member_text(const json_t *object, const char *key);

#endif

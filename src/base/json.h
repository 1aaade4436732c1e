/* Additions to Jansson. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

/* As json_string(), but bytes that are not UTF-8 become question marks. */
json_t *json_text(const char *text);

#endif

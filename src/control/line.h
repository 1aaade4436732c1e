/* Requests and replies are each one line of JSON. */
#ifndef CONTROL_LINE_H
#define CONTROL_LINE_H

#include <jansson.h>
#include <stdbool.h>

bool send_json_line(int descriptor, const json_t *message);

#endif

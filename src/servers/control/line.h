/* Requests and replies are each one line of JSON. */
#ifndef SERVERS_CONTROL_LINE_H
#define SERVERS_CONTROL_LINE_H

#include <jansson.h>
#include <stdbool.h>

bool send_json_line(int descriptor, const json_t *message);

#endif

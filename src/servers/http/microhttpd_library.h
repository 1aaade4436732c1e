/* GNU libmicrohttpd, loaded on demand. */
#ifndef SERVERS_HTTP_MICROHTTPD_LIBRARY_H
#define SERVERS_HTTP_MICROHTTPD_LIBRARY_H

#include <microhttpd.h>

#include "models/base/error.h"

/* clang-format off */
#define MICROHTTPD_FUNCTIONS(X) \
    X(start_daemon) X(quiesce_daemon) X(stop_daemon) \
    X(lookup_connection_value) X(get_connection_info) \
    X(create_response_from_buffer) X(create_response_from_fd64) X(create_response_from_callback) \
    X(add_response_header) X(queue_response) X(destroy_response) \
    X(create_post_processor) X(post_process) X(destroy_post_processor)
/* clang-format on */

/* Each member is the function of its name, less "MHD_". */
typedef struct {
#define X(name) __typeof__(MHD_##name) *(name);
    MICROHTTPD_FUNCTIONS(X)
#undef X
} Microhttpd;

int microhttpd_load(Microhttpd *library, Error *error);

#endif

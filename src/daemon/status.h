/* The reply to speechctl status. speechctl(1) describes its keys. */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include <jansson.h>

#include "src/live/codec_loop.h"

json_t *status_report(const CodecLoop *loop, bool muted, double uptime);

#endif

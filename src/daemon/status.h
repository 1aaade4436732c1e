/* The reply to speechctl status. speechctl(1) describes its keys. */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include "src/live/mode.h"

/* What was said to the assistant is left out unless `with_words`. */
json_t *status_report(const Live *live, bool muted, double uptime, bool with_words);
/* A few words for systemd's status line. */
const char *status_summary(const Live *live);

#endif

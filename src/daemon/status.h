/* The reply to speechctl status. speechctl(1) describes its keys. */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include <jansson.h>

#include "src/daemon/chain.h"

json_t *status_report(const Chain *chain, bool muted, double uptime);

#endif

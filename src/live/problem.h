/* The latest packet error, for the status. Any sender can cause one, so logging is rate-limited. */
#ifndef LIVE_PROBLEM_H
#define LIVE_PROBLEM_H

#include "models/base/error.h"
#include "src/base/log.h"

/* Starts as zeros, but for `subject`. */
typedef struct {
    const char *subject; /* starts each line of the log */
    Error latest, logged;
    double seen;
    double log_debt; /* the rate limit's leaky bucket: each warning advances this time */
} Problem;

void problem_report(Problem *problem, double now, const char *format, ...) PRINTF_LIKE(3);
/* Forgets a problem that has not come back for a while. */
void problem_age(Problem *problem, double now);

#endif

/* The latest trouble with packets, for the status. Anyone can cause it, so its log is rationed. */
#ifndef LIVE_PROBLEM_H
#define LIVE_PROBLEM_H

#include "models/base/error.h"
#include "src/base/log.h"

/* Starts as zeros, but for `subject`. */
typedef struct {
    const char *subject; /* starts each line of the log */
    Error latest, logged;
    double seen;
    double log_debt; /* each warning moves this time on */
} Problem;

void problem_report(Problem *problem, double now, const char *format, ...) PRINTF_LIKE(3);
/* Forgets a problem that has not come back for a while. */
void problem_age(Problem *problem, double now);

#endif

/* Waits for child processes, but never for long. */
#ifndef BASE_CHILD_H
#define BASE_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

/* Waits `patience` seconds for the child, then kills it. Returns whether its status was 0. */
bool child_finish(pid_t child, double patience);
/* These two leave its status to be collected. */
bool child_ends_within(pid_t child, double seconds);
bool child_has_ended(pid_t child);

#endif

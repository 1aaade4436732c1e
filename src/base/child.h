/* A child process that cannot outlive the daemon, hold its sockets or write to its log. */
#ifndef BASE_CHILD_H
#define BASE_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

/* As fork(). The child ends with _exit(). */
pid_t child_start(void);
/* Gives the child `patience` seconds to end, then kills it. Returns whether it ended with status 0.
 */
bool child_finish(pid_t child, double patience);
/* Does not collect its status. */
bool child_has_ended(pid_t child);

#endif

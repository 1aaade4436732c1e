/* Starts child processes, and waits for them, but never for long. */
#ifndef BASE_CHILD_H
#define BASE_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "models/base/error.h"

/*
 * A filter that ends with its input should be shielded from the signals to stop. Otherwise Ctrl-C
 * kills it in the instant before it has left our group, and so does a service manager at any time.
 */
typedef enum { CHILD_EXPOSED, CHILD_SHIELDED } ChildSignals;

/* SIGINT, SIGTERM and SIGHUP. */
sigset_t stop_signals(void);
/* Sets a handler unless the signal has one, or is ignored, as by nohup. */
void catch_signal(int number, void (*handler)(int), int flags);

/*
 * Starts a program from $PATH, without a shell, on three standard streams and no other descriptor.
 * It leads a process group, out of the terminal's reach. Returns -1 with errno set on failure.
 */
pid_t child_spawn(char *const *arguments, const int streams[3], ChildSignals signals);
/* Waits `patience` seconds for the child, then kills it. Returns whether its status was 0. */
bool child_finish(pid_t child, double patience);
/* These two leave its status to be collected. */
bool child_ends_within(pid_t child, double seconds);
bool child_has_ended(pid_t child);

/* Kills a child's process group when this process ends, even by SIGKILL. */
typedef struct {
    int ends[2];
} Tether;

/* Call it before starting the child, so that nothing can fail afterwards. */
int tether_open(Tether *tether, Error *error);
void tether_attach(const Tether *tether, pid_t group);
/* Kills whatever is left of the group. */
void tether_close(const Tether *tether);

#endif

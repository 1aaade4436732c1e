/* Child processes: other programs, and speechd's own helpers. */
#ifndef BASE_CHILD_H
#define BASE_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "models/base/error.h"
#include "src/base/path.h"

/*
 * A shielded child has stop_signals() blocked, which suits a filter that exits when its input ends.
 * Otherwise systemd could kill it, and so could Ctrl-C before it has left our process group.
 */
typedef enum { CHILD_EXPOSED, CHILD_SHIELDED } ChildSignals;

/* SIGINT, SIGTERM and SIGHUP. */
sigset_t stop_signals(void);
/* Sets a handler unless the signal has one, or is ignored, as by nohup. */
void catch_signal(int number, void (*handler)(int), int flags);

/*
 * Starts a program from $PATH, without a shell, on three standard streams and no other descriptor.
 * It gets its own process group, so Ctrl-C misses it. Returns -1 with errno set on failure.
 */
pid_t child_spawn(char *const *arguments, const int streams[3], ChildSignals signals);
/* Waits `timeout` seconds for the child, then kills it. Returns -1 if a signal ended it. */
int child_exit_status(pid_t child, double timeout);
/* The same, but returns whether its status was 0. */
bool child_finish(pid_t child, double timeout);
/* These two do not reap the child. */
bool child_ends_within(pid_t child, double seconds);
bool child_has_ended(pid_t child);

/* Kills a child's process group when this process ends, even by SIGKILL. */
typedef struct {
    int ends[2];
} GroupGuard;

/* Call it before starting the child, so that nothing can fail afterwards. */
int group_guard_open(GroupGuard *guard, Error *error);
void group_guard_attach(const GroupGuard *guard, pid_t group);
/* Kills any process that is still in the group. */
void group_guard_close(const GroupGuard *guard);

/*
 * A helper program, which links a library that would slow every start of speechd: PortAudio or
 * libcurl. It inherits only the environment, standard output and error, and one block of shared
 * memory for its request and its result. It ends when speechd does. Safe to release if all zeros.
 */
typedef struct {
    void *shared; /* zeros at first */
    size_t size;
    int descriptor; /* of `shared` */
    int output;     /* its standard output, or 0 to share ours */
    pid_t child;    /* 0 until it is started. The caller reaps it */
} Helper;

/* Creates the shared memory, for the caller to fill before helper_start(). */
int helper_prepare(Helper *helper, size_t size, Error *error);
/* A file beside speechd, as in the build folder, or else in libexec/speechd. */
Path find_helper(const char *name);
int helper_start(Helper *helper, const char *name, Error *error);
/* Sets `error` if the helper exited for a wrong version or a missing library. Does not reap it. */
void helper_explain_end(const Helper *helper, const char *name, Error *error);
void helper_release(Helper *helper);

/* For a helper's main(). Returns the shared memory, or exits with a message. */
void *helper_attach(int count, char **arguments, size_t size);

#endif

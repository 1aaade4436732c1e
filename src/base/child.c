#include "src/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/path.h"

#define KILL_TIMEOUT 0.3

sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return set;
}

void catch_signal(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

/* Destroys `actions`. Returns -1 with errno set on failure. */
static pid_t spawn(char *const *arguments, posix_spawn_file_actions_t *actions, short flags,
                   ChildSignals signals)
{
    posix_spawnattr_t attributes;
    sigset_t blocked = stop_signals(), all;
    if (signals == CHILD_EXPOSED)
        sigemptyset(&blocked);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, (short)(flags | POSIX_SPAWN_SETSIGMASK));
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* An inherited SIG_IGN would discard the child's exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child;
    const int status = posix_spawnp(&child, arguments[0], actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(actions);
    errno = status;
    return status == 0 ? child : -1;
}

pid_t child_spawn(char *const *arguments, const int streams[3], ChildSignals signals)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    return spawn(arguments, &actions, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF, signals);
}

bool child_has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

bool child_ends_within(pid_t child, double seconds)
{
    for (const double deadline = clock_now() + seconds; !child_has_ended(child); poll(NULL, 0, 2))
        if (clock_now() >= deadline)
            return false;
    return true;
}

int child_exit_status(pid_t child, double timeout)
{
    if (!child_ends_within(child, timeout)) {
        kill(child, SIGKILL);
        /* Even SIGKILL is delayed while a process is stuck in a kernel driver. */
        child_ends_within(child, KILL_TIMEOUT);
    }
    int status;
    return waitpid(child, &status, WNOHANG) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                          : -1;
}

bool child_finish(pid_t child, double timeout)
{
    return child_exit_status(child, timeout) == 0;
}

int group_guard_open(GroupGuard *guard, Error *error)
{
    return pipe2(guard->ends, O_CLOEXEC) == 0
               ? 0
               : FAIL(error, "cannot make a pipe: %s", strerror(errno));
}

/*
 * PR_SET_PDEATHSIG would reach only the child, not what it starts. Instead we hold both ends of a
 * pipe in O_ASYNC mode. When either end closes, the kernel signals the other's owner: the group.
 */
void group_guard_attach(const GroupGuard *guard, pid_t group)
{
    for (int i = 0; i < 2; i++) {
        fcntl(guard->ends[i], F_SETOWN, -group);
        fcntl(guard->ends[i], F_SETSIG, SIGKILL);
        fcntl(guard->ends[i], F_SETFL, O_ASYNC);
    }
}

void group_guard_close(const GroupGuard *guard)
{
    close(guard->ends[0]);
    close(guard->ends[1]);
}

enum { SHARED_DESCRIPTOR = STDERR_FILENO + 1 };
enum { EXIT_OTHER_VERSION = 3, EXIT_LOADER = 127 };

static void *map_shared(int descriptor, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

int helper_prepare(Helper *helper, size_t size, Error *error)
{
    /* A limit on file sizes covers this memory too. It must give an error, not kill us. */
    signal(SIGXFSZ, SIG_IGN);
    *helper = (Helper){.size = size, .descriptor = memfd_create("speechd", MFD_CLOEXEC)};
    if (helper->descriptor >= 0 && ftruncate(helper->descriptor, (off_t)size) == 0 &&
        (helper->shared = map_shared(helper->descriptor, size)))
        return 0;
    error_describe(error, "cannot create shared memory: %s", strerror(errno));
    if (helper->descriptor >= 0)
        close(helper->descriptor);
    return -1;
}

/* HELPER_FOLDER is relative to the program's, so that an installed tree can be moved. */
Path find_helper(const char *name)
{
    Path program = {"."};
    (void)!readlink("/proc/self/exe", program.text, sizeof program.text - 1);
    const char *folder = dirname(program.text);
    const Path beside = path_format("%s/%s", folder, name);
    return access(beside.text, F_OK) == 0 ? beside
                                          : path_format("%s/" HELPER_FOLDER "/%s", folder, name);
}

int helper_start(Helper *helper, const char *name, Error *error)
{
    Path path = find_helper(name), parent = path_format("%d", getpid());
    char *const arguments[] = {path.text, PACKAGE_VERSION, parent.text, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int status = helper->output
                     ? posix_spawn_file_actions_adddup2(&actions, helper->output, STDOUT_FILENO)
                     : 0;
    if (status == 0)
        status = posix_spawn_file_actions_adddup2(&actions, helper->descriptor, SHARED_DESCRIPTOR);
    if (status == 0)
        status = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (status == 0)
        status = posix_spawn_file_actions_addclosefrom_np(&actions, SHARED_DESCRIPTOR + 1);
    if (status != 0)
        posix_spawn_file_actions_destroy(&actions);
    /* Shielded, because speechd decides when a helper ends, even if systemd signals both. */
    const pid_t child = status == 0 ? spawn(arguments, &actions, 0, CHILD_SHIELDED) : -1;
    if (child < 0)
        return FAIL(error, "cannot start %s: %s", path.text, strerror(status ? status : errno));
    helper->child = child;
    return 0;
}

void helper_explain_end(const Helper *helper, const char *name, Error *error)
{
    siginfo_t end = {0};
    waitid(P_PID, helper->child, &end, WEXITED | WNOHANG | WNOWAIT);
    if (end.si_code == CLD_EXITED && end.si_status == EXIT_OTHER_VERSION)
        error_describe(error, "%s is from another version of speechd; restart speechd", name);
    if (end.si_code == CLD_EXITED && end.si_status == EXIT_LOADER)
        error_describe(error, "%s lacks a library that it needs", name);
}

void helper_release(Helper *helper)
{
    if (helper->shared) {
        munmap(helper->shared, helper->size);
        close(helper->descriptor);
    }
    *helper = (Helper){0};
}

void *helper_attach(int count, char **arguments, size_t size)
{
    struct stat memory;
    if (count != 3 || fstat(SHARED_DESCRIPTOR, &memory) < 0) {
        log_error("this program is part of speechd, which starts it when it is needed");
        exit(EXIT_WRONG_CALL);
    }
    if (strcmp(arguments[1], PACKAGE_VERSION) != 0 || memory.st_size != (off_t)size)
        exit(EXIT_OTHER_VERSION);
    /* The parent may have died before the signal was armed. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != strtol(arguments[2], NULL, 10))
        exit(EXIT_FAILURE);
    program_invocation_short_name = PACKAGE_NAME;
    void *shared = map_shared(SHARED_DESCRIPTOR, size);
    if (!shared) {
        log_error("cannot map shared memory: %s", strerror(errno));
        exit(EXIT_FAILURE);
    }
    close(SHARED_DESCRIPTOR);
    return shared;
}

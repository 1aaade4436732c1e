#include "src/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/descriptor.h"
#include "src/base/words.h"

#define TEMPORARY_PREFIX ".speechd-"
#define TEMPORARY_PATTERN TEMPORARY_PREFIX "XXXXXX"

enum { MAX_LINKS = 40 };

static const char *volatile unfinished_path;

void output_discard_and_raise(int signal_number)
{
    if (unfinished_path)
        unlink(unfinished_path);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void discard_on_signals(const char *path)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    unfinished_path = path;
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        catch_signal(fatal[i], output_discard_and_raise, 0);
}

static int fail_with_errno(Output *output)
{
    return FAIL(output->error, "%s: cannot write: %s", output->name, strerror(errno));
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int write_in_place(Output *output, int descriptor)
{
    struct stat status;
    output->descriptor = descriptor;
    if (descriptor < 0 || fstat(descriptor, &status) < 0)
        return fail_with_errno(output);
    output->origin = lseek(descriptor, 0, SEEK_CUR);
    output->seekable = S_ISREG(status.st_mode) && !(fcntl(descriptor, F_GETFL) & O_APPEND);
    return 0;
}

/* Writes the path of `name` in the folder that holds `path`. */
static int sibling_path(char *result, const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    const int folder = slash && name[0] != '/' ? (int)(slash - path) + 1 : 0;
    errno = ENAMETOOLONG;
    return snprintf(result, PATH_MAX, "%.*s%s", folder, path, name) < PATH_MAX ? 0 : -1;
}

/* Resolves symbolic links, even dangling ones, so that the rename does not replace the link. */
static int follow_links(char *target, const char *path)
{
    if (sibling_path(target, "", path) < 0)
        return -1;
    for (int links = 0; links < MAX_LINKS; links++) {
        char link[PATH_MAX] = "", next[PATH_MAX];
        if (readlink(target, link, sizeof link - 1) < 0)
            return 0;
        if (sibling_path(next, target, link) < 0)
            return -1;
        memcpy(target, next, strlen(next) + 1);
    }
    errno = ELOOP;
    return -1;
}

/* Returns whether the file has that owner and group now. Not every user may set them. */
static bool set_owner(int descriptor, uid_t user, gid_t group)
{
    return fchown(descriptor, user, group) == 0;
}

/*
 * A result has the permissions of the file that it replaces, or else the usual ones, but nobody
 * may use it who may not read its source. Not every file system has modes, so failure is ignored.
 */
static void set_permissions(int descriptor, const struct stat *existing, const struct stat *source)
{
    const mode_t mask = umask(0);
    umask(mask);
    mode_t mode = existing ? existing->st_mode & 0777 : 0666 & ~mask;
    if (existing)
        set_owner(descriptor, existing->st_uid, existing->st_gid);
    if (source && S_ISREG(source->st_mode) && !(source->st_mode & S_IROTH)) {
        const bool shared =
            source->st_mode & S_IRGRP && set_owner(descriptor, (uid_t)-1, source->st_gid);
        mode &= shared ? S_IRWXU | S_IRWXG : S_IRWXU;
    }
    fchmod(descriptor, mode);
}

/*
 * The lock tells output_remove_leftover() that the file is in use. If that function deletes the
 * file before it is locked, another is made.
 */
static int create_temporary(char *path, const char *target)
{
    for (struct stat status;;) {
        const int descriptor =
            sibling_path(path, target, TEMPORARY_PATTERN) < 0 ? -1 : mkostemp(path, O_CLOEXEC);
        if (descriptor < 0 || flock(descriptor, LOCK_EX) < 0 || fstat(descriptor, &status) < 0 ||
            status.st_nlink > 0)
            return descriptor;
        close(descriptor);
    }
}

bool output_remove_leftover(const char *path)
{
    const char *name = basename(path);
    if (strlen(name) != strlen(TEMPORARY_PATTERN) || !has_prefix(name, TEMPORARY_PREFIX))
        return false;
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    const bool removed = flock(descriptor, LOCK_EX | LOCK_NB) == 0 && unlink(path) == 0;
    close(descriptor);
    return removed;
}

static int write_to_temporary(Output *output, const char *path, const struct stat *existing,
                              const struct stat *source)
{
    char pattern[PATH_MAX];
    if ((existing && access(path, W_OK) < 0) || follow_links(output->target, path) < 0 ||
        (output->descriptor = create_temporary(pattern, output->target)) < 0)
        return fail_with_errno(output);
    memcpy(output->temporary, pattern, sizeof pattern);
    discard_on_signals(output->temporary);
    set_permissions(output->descriptor, existing, source);
    output->seekable = true;
    return 0;
}

int output_open(Output *output, const char *path, const Input *input, Error *error)
{
    return output_open_apart(output, path, input ? &input->status : NULL, input != NULL, error);
}

int output_open_apart(Output *output, const char *path, const struct stat *sources, int count,
                      Error *error)
{
    const bool standard = strcmp(path, "-") == 0;
    *output =
        (Output){.name = standard ? "standard output" : path, .error = error, .descriptor = -1};
    /* A file size limit then fails a write with a message, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    struct stat existing, standard_output;
    if ((standard ? fstat(STDOUT_FILENO, &existing) : stat(path, &existing)) < 0)
        return standard || errno != ENOENT ? fail_with_errno(output)
                                           : write_to_temporary(output, path, NULL, sources);
    for (int i = 0; i < count && S_ISREG(existing.st_mode); i++)
        if (same_file(&existing, &sources[i]))
            return FAIL(
                error,
                "%s: is the same file as the input, which would be lost; choose another name",
                output->name);
    if (fstat(STDOUT_FILENO, &standard_output) == 0 && same_file(&existing, &standard_output))
        return write_in_place(output, dup(STDOUT_FILENO));
    if (!S_ISREG(existing.st_mode))
        return write_in_place(output, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));
    return write_to_temporary(output, path, &existing, sources);
}

int output_open_spool(Output *output, Error *error)
{
    *output = (Output){.name = "the temporary file",
                       .error = error,
                       .descriptor = open_spool(error),
                       .seekable = true};
    return output->descriptor < 0 ? -1 : 0;
}

void output_close(Output *output)
{
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->temporary[0])
        unlink(output->temporary);
    if (output->target[0])
        unfinished_path = NULL;
}

int output_refuse_terminal(Output *output)
{
    return isatty(output->descriptor)
               ? FAIL(output->error,
                      "%s: is a terminal, and the result is binary; name a file, or redirect it",
                      output->name)
               : 0;
}

static int write_with_timeout(Output *output, const char *bytes, size_t size)
{
    while (size > 0) {
        const ssize_t put = write(output->descriptor, bytes, size);
        if (put < 0 && errno != EAGAIN)
            return FAIL_FOR(FAULT_STOPPED, output->error, "%s has gone", output->name);
        if (put < 0 &&
            !wait_until_ready(output->descriptor, POLLOUT, output->patience, output->stopper))
            return FAIL_FOR(FAULT_STOPPED, output->error, "%s takes nothing more", output->name);
        bytes += put > 0 ? put : 0;
        size -= put > 0 ? put : 0;
    }
    return 0;
}

int output_write(Output *output, const void *bytes, size_t size)
{
    output->written += (int64_t)size;
    if (output->limit && output->written > output->limit)
        return FAIL_FOR(FAULT_SIZE, output->error,
                        "the result is larger than the limit of %lld bytes",
                        (long long)output->limit);
    if (output->patience)
        return write_with_timeout(output, bytes, size);
    if (write_all(output->descriptor, bytes, size) < 0)
        return fail_with_errno(output);
    if (output->observer.grown)
        output->observer.grown(output->observer.context);
    return 0;
}

int output_print(Output *output, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return FAIL_NO_MEMORY(output->error);
    const int result = output_write(output, text, size);
    free(text);
    return result;
}

int output_copy_spool(Output *output, const Output *spool)
{
    uint8_t bytes[8192];
    for (int64_t done = 0, got; done < spool->written; done += got) {
        got = pread(spool->descriptor, bytes, sizeof bytes, done);
        if (got <= 0)
            return FAIL(output->error, "cannot read the temporary file back");
        if (output_write(output, bytes, got) < 0)
            return -1;
    }
    return 0;
}

int output_patch(Output *output, int64_t offset, const void *bytes, size_t size)
{
    if (pwrite(output->descriptor, bytes, size, output->origin + offset) != (ssize_t)size)
        return fail_with_errno(output);
    return 0;
}

/* Closing reports late write errors. A second descriptor holds the lock until the rename. */
static int close_and_rename(Output *output)
{
    const int descriptor = output->descriptor;
    output->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (close(descriptor) < 0 || rename(output->temporary, output->target) < 0)
        return -1;
    output->temporary[0] = '\0';
    return 0;
}

int output_commit(Output *output)
{
    const int descriptor = output->descriptor;
    if (!output->temporary[0]) {
        output->descriptor = -1;
        return close(descriptor) < 0 ? fail_with_errno(output) : 0;
    }
    /* Syncs before replacing a file, so that a crash cannot lose both versions. */
    const bool syncing = output->durable || access(output->target, F_OK) == 0;
    if ((syncing && fsync(descriptor) < 0 && errno != EINVAL) || close_and_rename(output) < 0)
        return fail_with_errno(output);
    return 0;
}

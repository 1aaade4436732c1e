/*
 * speechd-fetch: downloads a published model. Its files gather in a hidden folder, which takes the
 * model's name once all are verified.
 */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "models/base/mapping.h"
#include "src/base/child.h"
#include "src/base/descriptor.h"
#include "src/store/hub.h"

typedef struct {
    const PublishedModel *model;
    HubFile files[MAX_MODEL_FILES];
    int count;
    Path staging, target;
    bool resumable;
    Error *error;
} Fetch;

static bool is_intact(const char *folder, const HubFile *file)
{
    Mapping mapping;
    if (mapping_open(&mapping, folder, file->name, (size_t)file->size, &(Error){0}) < 0)
        return false;
    const bool whole = mapping.size == (size_t)file->size;
    char digits[SHA256_DIGITS + 1] = "";
    if (whole && *file->sha256) {
        uint8_t hash[SHA256_SIZE];
        mapping_hash(&mapping, hash);
        sodium_bin2hex(digits, sizeof digits, hash, sizeof hash);
    }
    mapping_close(&mapping);
    return whole && strcmp(digits, file->sha256) == 0;
}

static int describe_files(Fetch *fetch, const char *revision)
{
    const bool pinned = strcmp(revision, fetch->model->revision) == 0;
    for (const PublishedFile *known = fetch->model->files; known->name; known++) {
        HubFile *file = &fetch->files[fetch->count++];
        *file = (HubFile){.repository = fetch->model->repository, .name = known->name};
        snprintf(file->revision, sizeof file->revision, "%s", revision);
        if (pinned && known->sha256) {
            file->size = known->size;
            snprintf(file->sha256, sizeof file->sha256, "%s", known->sha256);
        } else if (hub_describe(file, fetch->error) < 0) {
            return -1;
        }
        revision = file->revision;
    }
    return 0;
}

static bool copy_file(const char *folder, const char *name, const char *to)
{
    Mapping from = {0};
    const int descriptor = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    const bool copied = descriptor >= 0 &&
                        mapping_open(&from, folder, name, SIZE_MAX, &(Error){0}) == 0 &&
                        write_all(descriptor, from.bytes, from.size) == 0 && fsync(descriptor) == 0;
    mapping_close(&from);
    if (descriptor >= 0)
        close(descriptor);
    return copied;
}

/* A hard link takes no room and outlives the cache. A private file is copied, to get a new mode. */
static bool reuse(const Fetch *fetch, const HubFile *file, const char *folder)
{
    if (!is_intact(folder, file))
        return false;
    const Path to = path_format("%s/%s", fetch->staging.text, file->name);
    unlink(to.text);
    log_note("%s: taken from %s", file->name, folder);
    const Path from = path_format("%s/%s", folder, file->name);
    struct stat status;
    return (stat(from.text, &status) == 0 && status.st_mode & S_IROTH &&
            linkat(AT_FDCWD, from.text, AT_FDCWD, to.text, AT_SYMLINK_FOLLOW) == 0) ||
           copy_file(folder, file->name, to.text);
}

/* Resuming needs a hash to verify the result, and must not write to a file linked from a cache. */
static bool can_resume(const HubFile *file, const char *path)
{
    struct stat status;
    return *file->sha256 && stat(path, &status) == 0 && status.st_size > 0 && status.st_nlink == 1;
}

static int transfer(Fetch *fetch, const HubFile *file, const char *path, bool resuming)
{
    fetch->resumable = hub_check_online(file, fetch->error) < 0;
    if (fetch->resumable)
        return -1;
    if (!resuming)
        unlink(path);
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return FAIL(fetch->error, "cannot write %s: %s", path, strerror(errno));
    log_note("%s %s (%.1f MB)", resuming ? "resuming" : "downloading", file->name,
             (double)file->size / 1e6);
    const DownloadResult result = hub_download(file, descriptor, fetch->error);
    if (result == DOWNLOAD_DONE && fsync(descriptor) < 0)
        error_describe(fetch->error, "cannot write %s: %s", path, strerror(errno));
    if (lseek(descriptor, 0, SEEK_END) == 0)
        unlink(path);
    close(descriptor);
    fetch->resumable = result == DOWNLOAD_INTERRUPTED;
    return error_is_set(fetch->error) ? -1 : 0;
}

static int obtain(Fetch *fetch, const HubFile *file)
{
    const Path path = path_format("%s/%s", fetch->staging.text, file->name);
    if (reuse(fetch, file, cached_snapshot(fetch->model, file->revision).text) ||
        (*file->sha256 && (reuse(fetch, file, cached_snapshot(fetch->model, "main").text) ||
                           reuse(fetch, file, fetch->target.text))))
        return 0;
    for (int resuming = can_resume(file, path.text); resuming >= 0; resuming--) {
        if (transfer(fetch, file, path.text, resuming) < 0)
            return -1;
        if (is_intact(fetch->staging.text, file))
            return 0;
    }
    return FAIL(fetch->error, "%s is not the published file: its size or SHA-256 hash differs",
                file->name);
}

/* Renames the hidden folder into place. An older copy is swapped out, for the caller to remove. */
static int publish(const Fetch *fetch)
{
    const char *from = fetch->staging.text, *to = fetch->target.text;
    if (rename(from, to) == 0 || renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
        return 0;
    return FAIL(fetch->error, "cannot put the model in place of %s: %s", to, strerror(errno));
}

static int gather(Fetch *fetch)
{
    int good = 0;
    while (good < fetch->count && is_intact(fetch->target.text, &fetch->files[good]))
        good++;
    if (good == fetch->count)
        return 0;
    int result = make_folder(fetch->staging.text, fetch->error);
    for (int i = 0; i < fetch->count && result == 0; i++)
        result = obtain(fetch, &fetch->files[i]);
    if (result == 0)
        result = publish(fetch);
    if (fetch->resumable)
        rmdir(fetch->staging.text);
    else
        remove_flat_folder(fetch->staging.text);
    return result;
}

static int install(Fetch *fetch, const Settings *settings)
{
    Path models;
    if (store_prepare(&models, settings, "models", fetch->error) < 0)
        return -1;
    fetch->staging = path_format("%s/.%s.partial", models.text, fetch->model->name);
    fetch->target = path_format("%s/%s", models.text, fetch->model->name);
    const int lock = open(models.text, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return FAIL(fetch->error, "cannot open %s: %s", models.text, strerror(errno));
    if (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        log_note("waiting for another download into %s", models.text);
        flock(lock, LOCK_EX);
    }
    const int result = gather(fetch);
    close(lock);
    return result;
}

/* Only the hub could verify a model that has no pin, so offline it is taken as it is. */
static bool stays_unchecked(SharedFetch *shared, const PublishedModel *model)
{
    if (!hub_is_offline() || model->files->sha256 ||
        strcmp(shared->revision, model->revision) != 0 ||
        !find_installed(&shared->installed, &shared->settings, model))
        return false;
    log_note("offline mode is on, so %s is not checked for a newer version", model->name);
    return true;
}

int main(int count, char **arguments)
{
    SharedFetch *shared = helper_attach(count, arguments, sizeof *shared);
    Fetch fetch = {.model = catalogue_find(shared->name), .error = &shared->failure};
    if (stays_unchecked(shared, fetch.model))
        return EXIT_SUCCESS;
    if (describe_files(&fetch, shared->revision) < 0 || install(&fetch, &shared->settings) < 0)
        return EXIT_FAILURE;
    shared->installed = fetch.target;
    return EXIT_SUCCESS;
}

/* speechd-fetch: the helper program that downloads a published model. */
#include "src/store/download.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "models/base/mapping.h"
#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/key.h"
#include "src/base/words.h"
#include "src/store/transfer.h"

/* Requests to the Hugging Face hub, or to what HF_ENDPOINT names. */

enum { SHA256_DIGITS = 64 };

typedef struct {
    const char *repository, *name;
    char revision[MAX_REVISION];
    int64_t size;
    char sha256[SHA256_DIGITS + 1]; /* empty if the hub has none, as for small files */
} HubFile;

typedef enum {
    DOWNLOAD_DONE,
    DOWNLOAD_INTERRUPTED, /* the partial file can be resumed */
    DOWNLOAD_FAILED,
} DownloadResult;

enum { CONNECT_SECONDS = 30, STALL_SECONDS = 60, MAX_REDIRECTS = 10, COMMIT_DIGITS = 40 };
enum { MAX_RETRIES = 4, MAX_WAIT_SECONDS = 300 };
enum {
    HTTP_OK = 200,
    HTTP_PARTIAL = 206,
    HTTP_FIRST_FAILURE = 400,
    HTTP_UNAUTHORISED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404
};

typedef struct {
    CURL *handle;
    const HubFile *file;
    Error *error;
    char cause[CURL_ERROR_SIZE];
} Request;

static bool is_switched_on(const char *variable)
{
    static const char *const yes[] = {"1", "on", "yes", "true", NULL};
    return environment(variable) && word_find(yes, environment(variable)) >= 0;
}

static bool hub_is_offline(void)
{
    return is_switched_on(environment("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE"
                                                        : "TRANSFORMERS_OFFLINE");
}

/* Fails if HF_HUB_OFFLINE forbids requests. */
static int hub_check_online(const HubFile *file, Error *error)
{
    return hub_is_offline() ? FAIL(error,
                                   "%s of %s needs the hub, and offline mode is on; unset "
                                   "HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE",
                                   file->name, file->repository)
                            : 0;
}

/* From the environment, or else from the file of `hf auth login`. */
static bool find_token(char token[1024])
{
    const char *given = environment("HF_TOKEN"), *path = environment("HF_TOKEN_PATH");
    if (given || (given = environment("HUGGING_FACE_HUB_TOKEN")))
        return sscanf(given, "%1023s", token) == 1;
    static bool checked;
    const Path place = path ? path_format("%s", path) : path_format("%s/token", hub_home().text);
    FILE *file = is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") ? NULL : fopen(place.text, "re");
    const bool found = file && fscanf(file, "%1023s", token) == 1;
    if (found && !checked)
        warn_if_exposed(place.text);
    checked = true;
    if (file)
        fclose(file);
    return found;
}

/* libcurl does not send the token to another host after a redirect. */
static void set_token(const Request *request)
{
    char token[1024];
    if (find_token(token)) {
        curl_easy_setopt(request->handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(request->handle, CURLOPT_XOAUTH2_BEARER, token);
    }
}

static Path address_of(const HubFile *file)
{
    const char *endpoint =
        environment("HF_ENDPOINT") ? environment("HF_ENDPOINT") : "https://huggingface.co";
    int length = (int)strlen(endpoint);
    while (length > 0 && endpoint[length - 1] == '/')
        length--;
    return path_format("%.*s/%s/resolve/%s/%s", length, endpoint, file->repository, file->revision,
                       file->name);
}

/* libcurl reads the proxy variables by itself. */
static int request_begin(Request *request, const HubFile *file, Error *error)
{
    *request = (Request){.file = file, .error = error};
    if (hub_check_online(file, error) < 0)
        return -1;
    CURL *handle = request->handle = curl_easy_init();
    if (!handle)
        return FAIL_NO_MEMORY(error);
    curl_easy_setopt(handle, CURLOPT_URL, address_of(file).text);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "speechd/" PACKAGE_VERSION);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, request->cause);
    curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(handle, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    trust_certificates(handle);
    set_token(request);
    return 0;
}

static bool is_transient(long status)
{
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

/* An error response's body is never written to the file, so the request can be repeated. */
static CURLcode perform_with_retries(const Request *request)
{
    for (int retries = 0;; retries++) {
        const CURLcode code = curl_easy_perform(request->handle);
        const long status = status_of(request->handle);
        if (code != CURLE_HTTP_RETURNED_ERROR || !is_transient(status) || retries == MAX_RETRIES)
            return code;
        const long seconds = seconds_before_retry(request->handle, retries);
        if (seconds > MAX_WAIT_SECONDS) {
            log_note("the hub asks for a wait of %ld s", seconds);
            return code;
        }
        log_note("%s: HTTP %ld; trying again in %ld s", request->file->name, status, seconds);
        sleep((unsigned)seconds);
    }
}

static int request_run(Request *request)
{
    const CURLcode code = perform_with_retries(request);
    const long status = status_of(request->handle);
    Path address = address_of(request->file);
    hide_credentials(address.text);
    curl_easy_cleanup(request->handle);
    if (code == CURLE_OK)
        return 0;
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return FAIL(request->error, "%s: HTTP %ld: %s", address.text, status,
                    status == HTTP_NOT_FOUND ? "the hub has no such file"
                    : status == HTTP_FORBIDDEN || status == HTTP_UNAUTHORISED
                        ? "access was refused; a gated or private model needs a valid token, "
                          "in HF_TOKEN or from hf auth login"
                        : "the hub could not serve it; try again later");
    const bool cut = status == HTTP_OK || status == HTTP_PARTIAL;
    return FAIL(request->error, "%s: %s: %s%s", address.text,
                cut ? "the connection was cut" : "cannot connect",
                *request->cause ? request->cause : curl_easy_strerror(code),
                cut ? "; run this again to resume" : "");
}

/* Returns the header's value if it is `digits` hexadecimal digits, in quotes or not. */
static const char *hex_header(const char *line, const char *name, size_t digits)
{
    if (strncasecmp(line, name, strlen(name)) != 0)
        return NULL;
    line += strlen(name);
    line += strspn(line, " W/\"");
    return strspn(line, "0123456789abcdef") == digits ? line : NULL;
}

typedef struct {
    Request request;
    HubFile *file;
} Description;

/* A large file's SHA-256 is the redirect's X-Linked-ETag, which overrides the CDN's ETag. */
static size_t take_header(const char *bytes, size_t size, size_t count, void *context)
{
    const Description *description = context;
    HubFile *file = description->file;
    if (status_of(description->request.handle) >= HTTP_FIRST_FAILURE)
        return size * count;
    char line[256];
    snprintf(line, sizeof line, "%.*s", (int)(size * count), bytes);
    const char *hash = hex_header(line, "x-linked-etag:", SHA256_DIGITS);
    if (hash || (!*file->sha256 && (hash = hex_header(line, "etag:", SHA256_DIGITS))))
        memcpy(file->sha256, hash, SHA256_DIGITS);
    const char *commit = hex_header(line, "x-repo-commit:", COMMIT_DIGITS);
    if (commit)
        snprintf(file->revision, sizeof file->revision, "%.*s", COMMIT_DIGITS, commit);
    if (strncasecmp(line, "content-length:", strlen("content-length:")) == 0)
        file->size = strtoll(strchr(line, ':') + 1, NULL, 10);
    return size * count;
}

/* Asks for the size and the hash, and resolves a branch to its commit. */
static int hub_describe(HubFile *file, Error *error)
{
    Description description = {.file = file};
    Request *request = &description.request;
    if (request_begin(request, file, error) < 0)
        return -1;
    curl_easy_setopt(request->handle, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(request->handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(request->handle, CURLOPT_HEADERDATA, &description);
    if (request_run(request) < 0)
        return -1;
    return file->size > 0 ? 0 : FAIL(error, "the hub does not give the size of %s", file->name);
}

typedef struct {
    Request request;
    int descriptor;
    int64_t held, received;
    double started, next_draw;
    bool failed; /* a write failed, or the server sent too many bytes */
} Download;

static void show_progress(Download *download)
{
    const HubFile *file = download->request.file;
    const double now = clock_now();
    if (now < download->next_draw || !isatty(STDERR_FILENO))
        return;
    char text[160];
    const int used = draw_bar(text, sizeof text, (int)(100 * download->held / file->size));
    snprintf(text + used, sizeof text - used, "%.0f of %.0f MB, %.1f MB/s",
             (double)download->held / 1e6, (double)file->size / 1e6,
             (double)download->received / 1e6 / (now - download->started));
    log_status(text);
    download->next_draw = now + STATUS_INTERVAL;
}

static int store_bytes(Download *download, const char *bytes, size_t size)
{
    const HubFile *file = download->request.file;
    /* A server that ignores the range sends everything. */
    const bool restarted =
        download->received == 0 && status_of(download->request.handle) == HTTP_OK;
    download->held = (restarted ? 0 : download->held) + (int64_t)size;
    download->received += (int64_t)size;
    if (download->held > file->size)
        return FAIL(download->request.error,
                    "%s is not the published file: it is longer than %" PRId64 " bytes", file->name,
                    file->size);
    if ((restarted && ftruncate(download->descriptor, 0) < 0) ||
        write_all(download->descriptor, bytes, size) < 0)
        return FAIL(download->request.error, "cannot write %s: %s", file->name, strerror(errno));
    return 0;
}

static size_t take_bytes(const char *bytes, size_t size, size_t count, void *context)
{
    Download *download = context;
    download->failed = store_bytes(download, bytes, size * count) < 0;
    if (download->failed)
        return 0;
    show_progress(download);
    return size * count;
}

/* Appends the rest of the file to `descriptor`. Shows a progress bar on a terminal. */
static DownloadResult hub_download(const HubFile *file, int descriptor, Error *error)
{
    Download download = {
        .descriptor = descriptor, .held = lseek(descriptor, 0, SEEK_END), .started = clock_now()};
    Request *request = &download.request;
    if (download.held >= file->size)
        return DOWNLOAD_DONE;
    if (request_begin(request, file, error) < 0)
        return DOWNLOAD_INTERRUPTED;
    if (download.held > 0)
        curl_easy_setopt(request->handle, CURLOPT_RANGE,
                         path_format("%" PRId64 "-", download.held).text);
    curl_easy_setopt(request->handle, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(request->handle, CURLOPT_WRITEDATA, &download);
    const int result = request_run(request);
    log_status(NULL);
    return result == 0 ? DOWNLOAD_DONE : download.failed ? DOWNLOAD_FAILED : DOWNLOAD_INTERRUPTED;
}

/* Files are collected in a hidden folder, which is renamed into place once all are verified. */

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

/* A hard link takes no space and outlives the cache. A private file is copied, for a new mode. */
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

/* Offline, an installed model without pinned hashes is accepted: only the hub could verify it. */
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

/* speechd-post: sends JSON to a speech or chat server, and relays the reply. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/path.h"
#include "src/speech/remote/call.h"
#include "src/store/transfer.h"

enum { CONNECT_SECONDS = 10, MAX_RETRIES = 3 };
enum { HTTP_OK = 200, HTTP_TOO_MANY = 429, HTTP_UNAVAILABLE = 503 };

typedef struct {
    CURL *handle;
    char error_body[4096]; /* the start of a failure's body */
    char cause[CURL_ERROR_SIZE];
    long refused_wait; /* in seconds, if the server asked for too long a one */
} Post;

static size_t take_bytes(const char *bytes, size_t size, size_t count, void *context)
{
    Post *post = context;
    count *= size;
    if (status_of(post->handle) == HTTP_OK)
        return write_all(STDOUT_FILENO, bytes, count) < 0 ? 0 : count;
    const size_t room = sizeof post->error_body - 1 - strlen(post->error_body);
    strncat(post->error_body, bytes, count < room ? count : room);
    return count < room ? count : 0;
}

/* Bypasses proxies for loopback: a proxy could not reach it, and should not see the text. */
static void keep_loopback_direct(const Post *post)
{
    const char *others =
        environment("no_proxy") ? environment("no_proxy") : environment("NO_PROXY");
    if (!others || strcmp(others, "*") != 0)
        curl_easy_setopt(post->handle, CURLOPT_NOPROXY,
                         path_format("localhost,127.0.0.0/8,::1,%s", others ? others : "").text);
}

/* A failure's body is not relayed, so the request can be repeated while speechd still waits. */
static CURLcode perform_with_retries(Post *post, int patience)
{
    const double deadline = clock_now() + patience;
    for (int retries = 0;; retries++) {
        const CURLcode code = curl_easy_perform(post->handle);
        const long status = status_of(post->handle);
        if ((status != HTTP_TOO_MANY && status != HTTP_UNAVAILABLE) || retries == MAX_RETRIES)
            return code;
        const long seconds = seconds_before_retry(post->handle, retries);
        if (clock_now() + (double)seconds >= deadline) {
            post->refused_wait = seconds;
            return code;
        }
        sleep((unsigned)seconds);
        post->error_body[0] = '\0';
    }
}

static CURLcode perform(Post *post, const SharedPost *shared)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    if (*shared->endpoint.key)
        headers = curl_slist_append(
            headers, path_format("Authorization: Bearer %s", shared->endpoint.key).text);
    curl_easy_setopt(post->handle, CURLOPT_URL, shared->endpoint.url);
    curl_easy_setopt(post->handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(post->handle, CURLOPT_USERAGENT, "speechd/" PACKAGE_VERSION);
    curl_easy_setopt(post->handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(post->handle, CURLOPT_POSTFIELDS, shared->json);
    curl_easy_setopt(post->handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(post->handle, CURLOPT_ERRORBUFFER, post->cause);
    curl_easy_setopt(post->handle, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(post->handle, CURLOPT_WRITEDATA, post);
    keep_loopback_direct(post);
    trust_certificates(post->handle);
    const CURLcode code = perform_with_retries(post, shared->endpoint.patience);
    curl_slist_free_all(headers);
    return code;
}

static void describe_http_error(const Post *post, SharedPost *shared)
{
    json_t *body = json_loads(post->error_body, 0, NULL);
    const ServerMessage message = server_message(shared, body, post->error_body);
    const Path wait = path_format(" (a wait of %ld s would pass timeout_s)", post->refused_wait);
    error_describe(&shared->failure, "HTTP %ld%s%s%s", status_of(post->handle),
                   post->refused_wait ? wait.text : "", *message.text ? ": " : "", message.text);
    json_decref(body);
}

int main(int count, char **arguments)
{
    SharedPost *shared = helper_attach(count, arguments, sizeof *shared);
    Post post = {.handle = curl_easy_init()};
    const CURLcode code = post.handle ? perform(&post, shared) : CURLE_OUT_OF_MEMORY;
    const long status = status_of(post.handle);
    if (status > HTTP_OK)
        describe_http_error(&post, shared);
    else if (code != CURLE_OK)
        error_describe(&shared->failure, "%s: %s", status ? "the reply was cut short" : "no reply",
                       *post.cause ? post.cause : curl_easy_strerror(code));
    curl_easy_cleanup(post.handle);
    return error_is_set(&shared->failure) ? EXIT_FAILURE : EXIT_SUCCESS;
}

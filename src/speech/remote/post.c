/* speechd-post: sends JSON to a speech or chat server, and relays the reply. */
#include <curl/curl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/descriptor.h"
#include "src/base/path.h"
#include "src/speech/remote/call.h"

enum { CONNECT_SECONDS = 10, HTTP_OK = 200 };

typedef struct {
    CURL *handle;
    char error_body[4096]; /* the start of a failure's body */
    char cause[CURL_ERROR_SIZE];
} Post;

static long status_of(const Post *post)
{
    long status = 0;
    curl_easy_getinfo(post->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t take_bytes(const char *bytes, size_t size, size_t count, void *context)
{
    Post *post = context;
    count *= size;
    if (status_of(post) == HTTP_OK)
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
    const CURLcode code = curl_easy_perform(post->handle);
    curl_slist_free_all(headers);
    return code;
}

static void describe_http_error(const Post *post, Error *failure)
{
    json_t *body = json_loads(post->error_body, 0, NULL);
    const ServerMessage message = server_message(body, post->error_body);
    error_describe(failure, "HTTP %ld%s%s", status_of(post), *message.text ? ": " : "",
                   message.text);
    json_decref(body);
}

int main(int count, char **arguments)
{
    SharedPost *shared = helper_attach(count, arguments, sizeof *shared);
    Post post = {.handle = curl_easy_init()};
    const CURLcode code = post.handle ? perform(&post, shared) : CURLE_OUT_OF_MEMORY;
    const long status = status_of(&post);
    if (status > HTTP_OK)
        describe_http_error(&post, &shared->failure);
    else if (code != CURLE_OK)
        error_describe(&shared->failure, "%s: %s", status ? "the reply was cut short" : "no reply",
                       *post.cause ? post.cause : curl_easy_strerror(code));
    curl_easy_cleanup(post.handle);
    return error_is_set(&shared->failure) ? EXIT_FAILURE : EXIT_SUCCESS;
}

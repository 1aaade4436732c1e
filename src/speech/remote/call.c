#include "src/speech/remote/call.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/json.h"
#include "src/base/path.h"

#define EXIT_SECONDS 5.0

int endpoint_init(ApiEndpoint *endpoint, const char *group, const char *url, const char *route,
                  const char *key_file, int patience, Error *error)
{
    const char *mark = strstr(url, "://"), *host = mark ? mark + strlen("://") : url;
    const char *query = host + strcspn(host, "?"), *end = query;
    while (end > host && end[-1] == '/')
        end--;
    if (end == host || *host == '/' || strpbrk(url, " \t\r\n") ||
        (mark && strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0))
        return FAIL(error, "%s.url must be an address such as http://127.0.0.1:8080/v1", group);
    const size_t size = strlen(route);
    const bool whole = (size_t)(end - host) > size && memcmp(end - size, route, size) == 0;
    *endpoint = (ApiEndpoint){.patience = patience};
    snprintf(endpoint->url, sizeof endpoint->url, "%s%.*s%s%s%s", mark ? "" : "http://",
             (int)(end - url), url, memchr(host, '/', end - host) ? "" : "/v1", whole ? "" : route,
             query);
    return *key_file ? read_api_key(endpoint->key, key_file, path_format("%s.key_file", group).text,
                                    1, error)
                     : 0;
}

static int start(RemoteCall *call, const ApiEndpoint *endpoint, const json_t *request,
                 Error *problem)
{
    if (helper_prepare(&call->helper, sizeof(SharedPost), problem) < 0)
        return -1;
    SharedPost *shared = call->helper.shared;
    shared->endpoint = *endpoint;
    const size_t size = json_dumpb(request, shared->json, MAX_POST_BYTES - 1, JSON_COMPACT);
    if (size == 0 || size >= MAX_POST_BYTES)
        return FAIL(problem, "the request is not UTF-8, or is over %d bytes", MAX_POST_BYTES - 1);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return FAIL(problem, "cannot make a pipe: %s", strerror(errno));
    call->helper.output = ends[1];
    call->reply = input_adopt(ends[0], "its reply", problem);
    const int result = call->reply ? helper_start(&call->helper, POST_HELPER, problem) : -1;
    close(ends[1]);
    if (call->reply)
        call->reply->patience = endpoint->patience;
    return result;
}

int call_begin(RemoteCall *call, const ApiEndpoint *endpoint, json_t *request, Error *problem)
{
    *call = (RemoteCall){0};
    const int result = start(call, endpoint, request, problem);
    json_decref(request);
    if (result < 0)
        call_end(call, problem);
    return result;
}

/* Says why the helper ended, if that was a failure. */
static void explain_end(const Helper *helper, Error *problem)
{
    Error failure = ((const SharedPost *)helper->shared)->failure;
    helper_explain_end(helper, POST_HELPER, &failure);
    if (!child_finish(helper->child, 0))
        error_describe(&failure, POST_HELPER " ended abnormally");
    if (error_is_set(&failure))
        *problem = failure;
}

void call_end(RemoteCall *call, Error *problem)
{
    const pid_t child = call->helper.child;
    if (child && is_ready_now(call->reply->descriptor, 0) && child_ends_within(child, EXIT_SECONDS))
        explain_end(&call->helper, problem);
    else if (child)
        child_finish(child, 0);
    input_close(call->reply);
    helper_release(&call->helper);
    *call = (RemoteCall){0};
}

/* Finds the message in an error body of OpenAI, Ollama, llama.cpp, FastAPI or Google. */
static const char *message_in(const json_t *body)
{
    static const char *const keys[] = {"error", "detail", "message", "msg"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        body = json_is_array(body) ? json_array_get(body, 0) : body;
        body = json_object_get(body, keys[i]) ? json_object_get(body, keys[i]) : body;
    }
    return json_string_value(body);
}

static void hide_request(char *message, const SharedPost *sent)
{
    json_t *request = json_loads(sent->json, JSON_ALLOW_NUL, NULL);
    const json_t *messages = json_object_get(request, "messages");
    hide_echo(message, json_member_text(request, "input"));
    for (size_t i = 0; i < json_array_size(messages); i++)
        hide_echo(message, json_member_text(json_array_get(messages, i), "content"));
    json_decref(request);
    const char *url = strstr(sent->endpoint.url, "://") + strlen("://"), *at = strrchr(url, '@');
    hide_echo(message, text_of(sent->endpoint.key));
    hide_echo(message, (Text){url, at ? (size_t)(at - url) : 0});
    hide_echo(message, text_of(url + strcspn(url, "?")));
}

ServerMessage server_message(const SharedPost *sent, const json_t *body, const char *raw)
{
    ServerMessage message = {""};
    Text text = text_trimmed(text_of(message_in(body) ? message_in(body) : raw));
    text.size = text.size < sizeof message.text ? text.size : sizeof message.text - 1;
    text.size = utf8_valid_size(text);
    for (size_t i = 0; i < text.size; i++)
        message.text[i] = (char)((uint8_t)text.start[i] < ' ' ? ' ' : text.start[i]);
    if (sent)
        hide_request(message.text, sent);
    return message;
}

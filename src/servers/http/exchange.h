/* One HTTP request: its body, the task that works on it, and its reply. */
#ifndef SERVERS_HTTP_EXCHANGE_H
#define SERVERS_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "src/servers/http/form.h"
#include "src/speech/shared_models.h"

enum {
    MAX_UPLOAD_BYTES = 25 << 20,
    MAX_JSON_BYTES = 64 << 10,
    MAX_FIELD_BYTES = 4096,
    MAX_FIELDS = 32,
    TOO_LARGE = 413 /* an HTTP status whose name varies between versions of libmicrohttpd */
};

typedef struct Exchange Exchange;
typedef enum MHD_Result (*RouteHandler)(Exchange *exchange);

#define WARNING_HEADER "X-Speechd-Warning"

struct Exchange {
    struct MHD_Connection *connection;
    int client;
    SharedModels *models;
    struct HttpServer *server;
    const struct HttpRoute *route;
    const char *path;
    Error error;
    const char *parameter; /* the request parameter at fault, or NULL */
    char warning[256];     /* about the upload; sent only if the reply is not streamed */
    unsigned status;       /* of the reply, once it is queued */
    bool refused_early;
    const char *origin;      /* the CORS origin that may read the reply, or NULL */
    bool for_open_webui;     /* the client is Open WebUI, which wants voices listed as objects */
    double deadline;         /* of the whole request */
    double arrival_deadline; /* by when more of the body must arrive */

    int64_t received;
    Output body; /* the request's body, or a form's file */
    Form form;
    json_t *fields; /* of a form */
    bool has_file;

    struct Task *task;
};

const char *request_header(const Exchange *exchange, const char *name);
/* From the form, or else from the query. Returns NULL if it is absent or empty. */
const char *request_field(const Exchange *exchange, const char *name);

int begin_body(Exchange *exchange);
/* After a failure, which is kept in the exchange's error, the rest of the body is discarded. */
void add_to_body(Exchange *exchange, const char *bytes, size_t size);
void end_body(Exchange *exchange);

/* Each takes ownership of the reply's content. `type` is NULL for a reply without a body. */
enum MHD_Result reply_with(Exchange *exchange, unsigned status, const char *type,
                           struct MHD_Response *response);
enum MHD_Result reply_text(Exchange *exchange, unsigned status, const char *type, char *text);
enum MHD_Result reply_json(Exchange *exchange, unsigned status, json_t *value);

/* The exchange's error as JSON in OpenAI's form. Release it with free(). */
char *describe_failure(const Exchange *exchange, unsigned status);
/* With a `status` of 0, the error's fault decides the status. */
enum MHD_Result reply_failure(Exchange *exchange, unsigned status);

/* For `return REFUSE(...)`: the client's `name` is at fault. */
#define REFUSE(exchange, name, ...)                                                                \
    ((exchange)->parameter = (name), FAIL_FOR(FAULT_INPUT, &(exchange)->error, __VA_ARGS__))

typedef enum {
    DELIVER_WHOLE,          /* after the work ends, so that any failure gets its HTTP status */
    DELIVER_WHOLE_IF_QUICK, /* whole if the work ends soon, and otherwise streamed */
    DELIVER_AS_MADE,        /* streamed; a failure after the first byte truncates the reply */
    DELIVER_AUDIO_EVENTS    /* the same, as OpenAI's server-sent events */
} ReplyPace;

typedef struct {
    JobKind kind;
    ReplyPace pace;
    const char *type;
    /* Failures go to the output's error. `context` is a copy of the plan's. */
    int (*work)(Exchange *exchange, void *context, Output *output, Stopper stopper);
    const void *context;
    size_t context_size;
} TaskPlan;

enum MHD_Result reply_by_task(Exchange *exchange, const TaskPlan *plan);
/* Stops the work if it still runs, and releases the task and the body. */
void exchange_release(Exchange *exchange);

#endif

/* A request's work. It has a thread of its own, so that the connection's keeps its priority. */
#ifndef SERVERS_HTTP_TASK_H
#define SERVERS_HTTP_TASK_H

#include "src/servers/http/exchange.h"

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
/* Stops the work if it still runs. */
void task_end(Exchange *exchange);

#endif

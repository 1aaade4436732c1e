#include "src/servers/http/task.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/threads.h"

#define DELTA_EVENT "data: {\"type\": \"speech.audio.delta\", \"audio\": \"%s\"}\n\n"
#define DONE_EVENT                                                                                 \
    "data: {\"type\": \"speech.audio.done\", \"usage\": {\"input_tokens\": 0, \"output_tokens\": " \
    "0, \"total_tokens\": 0}}\n\n"

enum { MAX_RESULT_BYTES = 256 << 20, PIECE = 12288 };

typedef struct Task {
    Exchange *exchange;
    TaskPlan plan;
    Error error;
    Output output;
    int source; /* the other end of an output that is read as it is written */
    pthread_t thread;
    bool running, ended;
    atomic_bool abandoned;
    char pending[2 * PIECE]; /* for the client */
    size_t pending_start, pending_end;
    max_align_t context[];
} Task;

static bool is_unwanted(void *context)
{
    Task *task = context;
    if (task->exchange->models->closing || is_ready_now(task->exchange->client, POLLRDHUP))
        task->abandoned = true;
    return task->abandoned;
}

static void *work(void *context)
{
    Task *task = context;
    lower_priority();
    task->plan.work(task->exchange, task->context, &task->output, (Stopper){is_unwanted, task});
    shared_models_dismiss(task->exchange->models, task->plan.kind);
    if (task->source >= 0)
        shutdown(task->output.descriptor, SHUT_WR);
    return NULL;
}

static int join(Task *task)
{
    if (task->running)
        pthread_join(task->thread, NULL);
    task->running = false;
    return error_is_set(&task->error) ? -1 : 0;
}

static int open_output(Task *task)
{
    int ends[2];
    if (task->plan.pace == DELIVER_WHOLE) {
        const int result = output_open_spool(&task->output, &task->error);
        task->output.limit = MAX_RESULT_BYTES;
        return result;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return FAIL_FOR(FAULT_BUSY, &task->error, "cannot make a socket: %s", strerror(errno));
    task->source = ends[0];
    task->output = (Output){.name = "the client",
                            .error = &task->error,
                            .descriptor = ends[1],
                            .patience = IDLE_SECONDS,
                            .stopper = {is_unwanted, task}};
    return 0;
}

static int start(Task *task)
{
    SharedModels *models = task->exchange->models;
    if (open_output(task) < 0 || shared_models_admit(models, task->plan.kind, &task->error) < 0)
        return -1;
    task->running = thread_start(&task->thread, work, task, &task->error) == 0;
    if (!task->running)
        shared_models_dismiss(models, task->plan.kind);
    return task->running ? 0 : -1;
}

/* Waits for more of the result, or its end. Fails only if the work has. */
static int refill(Task *task)
{
    const bool events = task->plan.pace == DELIVER_AUDIO_EVENTS;
    uint8_t bytes[PIECE];
    char digits[sodium_base64_ENCODED_LEN(PIECE, sodium_base64_VARIANT_ORIGINAL)];
    const ssize_t size = read_some(task->source, events ? (void *)bytes : task->pending, PIECE);
    task->pending_start = 0;
    task->pending_end = size > 0 ? size : 0;
    task->ended = size <= 0;
    if (task->ended && join(task) < 0)
        return -1;
    if (events && task->ended)
        task->pending_end = snprintf(task->pending, sizeof task->pending, DONE_EVENT);
    else if (events)
        task->pending_end = snprintf(
            task->pending, sizeof task->pending, DELTA_EVENT,
            sodium_bin2base64(digits, sizeof digits, bytes, size, sodium_base64_VARIANT_ORIGINAL));
    return 0;
}

static ssize_t read_result(void *context, uint64_t position, char *bytes, size_t capacity)
{
    (void)position;
    Task *task = context;
    if (task->pending_start == task->pending_end && !task->ended && refill(task) < 0) {
        if (task->error.fault == FAULT_OURS)
            log_warning("http: %s", task->error.message);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    const size_t held = task->pending_end - task->pending_start,
                 size = held < capacity ? held : capacity;
    memcpy(bytes, task->pending + task->pending_start, size);
    task->pending_start += size;
    return size > 0 ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

enum MHD_Result reply_by_task(Exchange *exchange, const TaskPlan *plan)
{
    Task *task = exchange->task = calloc(1, sizeof *task + plan->context_size);
    if (!task)
        return MHD_NO;
    task->exchange = exchange;
    task->plan = *plan;
    task->source = task->output.descriptor = -1;
    memcpy(task->context, plan->context, plan->context_size);
    if (start(task) < 0 || (plan->pace == DELIVER_WHOLE ? join : refill)(task) < 0) {
        exchange->error = task->error;
        return reply_failure(exchange, 0);
    }
    if (plan->pace != DELIVER_WHOLE)
        return reply_with(exchange, MHD_HTTP_OK, plan->type,
                          MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, sizeof task->pending,
                                                            read_result, task, NULL));
    struct MHD_Response *response =
        MHD_create_response_from_fd64(task->output.written, task->output.descriptor);
    task->output.descriptor = response ? -1 : task->output.descriptor;
    return reply_with(exchange, MHD_HTTP_OK, plan->type, response);
}

void task_end(Exchange *exchange)
{
    Task *task = exchange->task;
    if (!task)
        return;
    task->abandoned = true;
    join(task);
    output_close(&task->output);
    if (task->source >= 0)
        close(task->source);
    free(task);
}

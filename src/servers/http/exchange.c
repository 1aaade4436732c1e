#include "src/servers/http/exchange.h"

#include <errno.h>
#include <semaphore.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/json.h"
#include "src/base/threads.h"

const char *request_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *request_field(const Exchange *exchange, const char *name)
{
    const char *value = json_string_value(json_object_get(exchange->fields, name));
    value = value ? value
                  : MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
    return value && *value ? value : NULL;
}

/* A field that comes twice, as a list's items do, is joined with commas. */
static int add_field(Exchange *exchange, const char *name, Text value)
{
    const char *before = json_string_value(json_object_get(exchange->fields, name));
    char joined[MAX_FIELD_BYTES + 1];
    if (value.size > MAX_FIELD_BYTES ||
        snprintf(joined, sizeof joined, "%s%s%.*s", before ? before : "",
                 before && *before ? "," : "", (int)value.size, value.start) >= (int)sizeof joined)
        return REFUSE(exchange, NULL, "the field %.64s is longer than %d bytes", name,
                      MAX_FIELD_BYTES);
    json_object_set_new_nocheck(exchange->fields, name, json_string_nocheck(joined));
    return json_object_size(exchange->fields) <= MAX_FIELDS
               ? 0
               : REFUSE(exchange, NULL, "the form has more than %d fields", MAX_FIELDS);
}

/* An extra file is ignored. Some clients give every field a file name, so short ones are fields. */
static int take_part(Exchange *exchange, const FormPart *part)
{
    if (strcmp(part->name, "file") != 0)
        return part->is_file && part->content.size > MAX_FIELD_BYTES
                   ? 0
                   : add_field(exchange, part->name, part->content);
    if (exchange->body.written > 0)
        return REFUSE(exchange, "file", "the form has more than one file");
    exchange->has_file = true;
    return output_write(&exchange->body, part->content.start, part->content.size);
}

/* Parses the form into `fields`, and replaces the body by the form's file. */
static void unpack_form(Exchange *exchange)
{
    const size_t size = exchange->body.written;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, exchange->body.descriptor, 0);
    if (bytes == MAP_FAILED) {
        error_describe(&exchange->error, "cannot read the form back: %s", strerror(errno));
        return;
    }
    output_close(&exchange->body);
    exchange->form.rest = (Text){bytes, size};
    FormPart part;
    if (output_open_spool(&exchange->body, &exchange->error) == 0)
        while (form_next(&exchange->form, &part, &exchange->error) > 0 &&
               take_part(exchange, &part) == 0)
            continue;
    munmap(bytes, size);
}

int begin_body(Exchange *exchange)
{
    const char *type = request_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (output_open_spool(&exchange->body, &exchange->error) < 0)
        return -1;
    if (!is_form_type(type))
        return 0;
    exchange->fields = json_object();
    return form_begin(&exchange->form, type, &exchange->error);
}

void add_to_body(Exchange *exchange, const char *bytes, size_t size)
{
    if (!error_is_set(&exchange->error))
        output_write(&exchange->body, bytes, size);
}

void end_body(Exchange *exchange)
{
    if (exchange->fields && exchange->body.written > 0 && !error_is_set(&exchange->error))
        unpack_form(exchange);
}

enum MHD_Result reply_with(Exchange *exchange, unsigned status, const char *type,
                           struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    exchange->status = status;
    if (type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ORIGIN);
    if (exchange->origin) {
        MHD_add_response_header(response, "Access-Control-Allow-Origin", exchange->origin);
        MHD_add_response_header(response, "Access-Control-Expose-Headers",
                                "Retry-After, " WARNING_HEADER);
    }
    if (exchange->warning[0])
        MHD_add_response_header(response, WARNING_HEADER, exchange->warning);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    const enum MHD_Result result = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result reply_text(Exchange *exchange, unsigned status, const char *type, char *text)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : NULL;
    free(text);
    return reply_with(exchange, status, type, response);
}

enum MHD_Result reply_json(Exchange *exchange, unsigned status, json_t *value)
{
    char *text = json_dumps(value, JSON_REAL_PRECISION(6));
    json_decref(value);
    return reply_text(exchange, status, "application/json", text);
}

char *describe_failure(const Exchange *exchange, unsigned status)
{
    json_t *body = json_pack(
        "{s{so ss ss? sn}}", "error", "message", json_text(exchange->error.message), "type",
        status < MHD_HTTP_INTERNAL_SERVER_ERROR ? "invalid_request_error" : "server_error", "param",
        exchange->parameter, "code");
    char *text = json_dumps(body, 0);
    json_decref(body);
    return text;
}

enum MHD_Result reply_failure(Exchange *exchange, unsigned status)
{
    static const unsigned statuses[] = {[FAULT_OURS] = MHD_HTTP_INTERNAL_SERVER_ERROR,
                                        [FAULT_CALL] = MHD_HTTP_BAD_REQUEST,
                                        [FAULT_INPUT] = MHD_HTTP_BAD_REQUEST,
                                        [FAULT_NO_AUDIO] = MHD_HTTP_BAD_REQUEST,
                                        [FAULT_SIZE] = TOO_LARGE,
                                        [FAULT_ABSENT] = MHD_HTTP_NOT_FOUND,
                                        [FAULT_BUSY] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [FAULT_STOPPED] = MHD_HTTP_SERVICE_UNAVAILABLE};
    status = status ? status : statuses[exchange->error.fault];
    if (status == MHD_HTTP_INTERNAL_SERVER_ERROR)
        log_warning("http: %s", exchange->error.message);
    return reply_text(exchange, status, "application/json", describe_failure(exchange, status));
}

/* A request's task runs on its own low-priority thread, so the connection's keeps its priority. */

#define DELTA_EVENT "data: {\"type\": \"speech.audio.delta\", \"audio\": \"%s\"}\n\n"
#define DONE_EVENT                                                                                 \
    "data: {\"type\": \"speech.audio.done\", \"usage\": {\"input_tokens\": 0, \"output_tokens\": " \
    "0, \"total_tokens\": 0}}\n\n"

enum { PIECE = 12288, QUICK_SECONDS = 1 };

/* The result goes to a temporary file, so that a slow reader holds neither a slot nor a model. */
typedef struct Task {
    Exchange *exchange;
    TaskPlan plan;
    Error error;
    Output output;
    pthread_t thread;
    bool running, ended, overdue;
    atomic_bool abandoned, done;
    sem_t progress; /* posted when `made` grows, and when the work is done */
    _Atomic int64_t made;
    int64_t taken;
    char pending[2 * PIECE]; /* for the client */
    size_t pending_start, pending_end;
    max_align_t context[];
} Task;

static bool is_unwanted(void *context)
{
    Task *task = context;
    const Exchange *exchange = task->exchange;
    if (clock_now() > exchange->deadline) {
        task->overdue = true;
        error_blame(&task->error, FAULT_STOPPED);
        error_describe(&task->error, "the request took longer than http.deadline_s, %d s",
                       exchange->models->settings.http.deadline_s);
    }
    if (task->overdue || exchange->models->closing || is_ready_now(exchange->client, POLLRDHUP))
        task->abandoned = true;
    return task->abandoned;
}

static void note_growth(void *context)
{
    Task *task = context;
    task->made = task->output.written;
    sem_post(&task->progress);
}

static void *work(void *context)
{
    Task *task = context;
    lower_priority();
    task->plan.work(task->exchange, task->context, &task->output, (Stopper){is_unwanted, task});
    shared_models_dismiss(task->exchange->models, task->plan.kind);
    task->done = true;
    sem_post(&task->progress);
    return NULL;
}

static int join(Task *task)
{
    if (task->running)
        pthread_join(task->thread, NULL);
    task->running = false;
    return error_is_set(&task->error) ? -1 : 0;
}

static bool ends_quickly(Task *task)
{
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += QUICK_SECONDS;
    while (!task->done && sem_clockwait(&task->progress, CLOCK_MONOTONIC, &limit) == 0)
        continue;
    return task->done;
}

static int open_output(Task *task)
{
    const ReplyPace pace = task->plan.pace;
    const int result = output_open_spool(&task->output, &task->error);
    task->output.limit = MAX_RESULT_BYTES;
    task->output.seekable = pace == DELIVER_WHOLE || pace == DELIVER_WHOLE_IF_QUICK;
    if (pace != DELIVER_WHOLE)
        task->output.observer = (OutputObserver){note_growth, task};
    return result;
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

/* Waits for more of the result. Returns 0 at its end. */
static ssize_t take_piece(Task *task, void *bytes)
{
    /* Suspends the idle timeout, since the client is waiting for us. */
    struct MHD_Connection *connection = task->exchange->connection;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    while (!task->done && task->made == task->taken)
        sem_wait(&task->progress);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
    const int64_t left = task->made - task->taken;
    const ssize_t size =
        pread(task->output.descriptor, bytes, left < PIECE ? left : PIECE, task->taken);
    task->taken += size;
    return size;
}

/* If the work failed, this fails once all of its output has been sent. */
static int refill(Task *task)
{
    const bool events = task->plan.pace == DELIVER_AUDIO_EVENTS;
    uint8_t bytes[PIECE];
    char digits[sodium_base64_ENCODED_LEN(PIECE, sodium_base64_VARIANT_ORIGINAL)];
    const ssize_t size = take_piece(task, events ? (void *)bytes : task->pending);
    task->pending_start = 0;
    task->pending_end = size > 0 ? size : 0;
    task->ended = size <= 0;
    if (size < 0 || (task->ended && join(task) < 0))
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
    task->output.descriptor = -1;
    sem_init(&task->progress, 0, 0);
    memcpy(task->context, plan->context, plan->context_size);
    const bool started = start(task) == 0;
    const bool whole = started && (plan->pace == DELIVER_WHOLE ||
                                   (plan->pace == DELIVER_WHOLE_IF_QUICK && ends_quickly(task)));
    if (!started || (whole ? join : refill)(task) < 0) {
        task->abandoned = true;
        join(task);
        exchange->error = task->error;
        return reply_failure(exchange, task->overdue ? MHD_HTTP_GATEWAY_TIMEOUT : 0);
    }
    if (!whole)
        return reply_with(exchange, MHD_HTTP_OK, plan->type,
                          MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, sizeof task->pending,
                                                            read_result, task, NULL));
    struct MHD_Response *response =
        MHD_create_response_from_fd64(task->output.written, task->output.descriptor);
    task->output.descriptor = response ? -1 : task->output.descriptor;
    return reply_with(exchange, MHD_HTTP_OK, plan->type, response);
}

void exchange_release(Exchange *exchange)
{
    Task *task = exchange->task;
    if (task) {
        task->abandoned = true;
        join(task);
        output_close(&task->output);
        sem_destroy(&task->progress);
        free(task);
    }
    json_decref(exchange->fields);
    output_close(&exchange->body);
}

#include "src/servers/http/exchange.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "src/base/json.h"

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

/* Some libraries give every field a file name, so only a long part counts as another file. */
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

/* Leaves the form's file as the body. */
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

void release_body(Exchange *exchange)
{
    json_decref(exchange->fields);
    output_close(&exchange->body);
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
    enum { TOO_LARGE = 413 };
    static const unsigned statuses[] = {
        [FAULT_OURS] = MHD_HTTP_INTERNAL_SERVER_ERROR, [FAULT_CALL] = MHD_HTTP_BAD_REQUEST,
        [FAULT_INPUT] = MHD_HTTP_BAD_REQUEST,          [FAULT_SIZE] = TOO_LARGE,
        [FAULT_ABSENT] = MHD_HTTP_NOT_FOUND,           [FAULT_BUSY] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [FAULT_STOPPED] = MHD_HTTP_SERVICE_UNAVAILABLE};
    status = status ? status : statuses[exchange->error.fault];
    if (status == MHD_HTTP_INTERNAL_SERVER_ERROR)
        log_warning("http: %s", exchange->error.message);
    return reply_text(exchange, status, "application/json", describe_failure(exchange, status));
}

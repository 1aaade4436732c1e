#include "src/servers/http/exchange.h"

#include <stdlib.h>

#include "src/base/json.h"

enum { FORM_BUFFER = 16384 };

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

/* A field that comes twice, as a list's items do, is joined with commas. An empty piece may lead.
 */
static int add_to_field(Exchange *exchange, const char *name, Text piece, bool first)
{
    const char *before = json_string_value(json_object_get(exchange->fields, name));
    char joined[MAX_FIELD_BYTES + 1];
    if (snprintf(joined, sizeof joined, "%s%s%.*s", before ? before : "",
                 before && *before && first ? "," : "", (int)piece.size,
                 piece.start) >= (int)sizeof joined)
        return REFUSE(exchange, NULL, "the field %.64s is longer than %d bytes", name,
                      MAX_FIELD_BYTES);
    json_object_set_new_nocheck(exchange->fields, name, json_string_nocheck(joined));
    return json_object_size(exchange->fields) <= MAX_FIELDS
               ? 0
               : REFUSE(exchange, NULL, "the form has more than %d fields", MAX_FIELDS);
}

static enum MHD_Result take_form_piece(void *context, enum MHD_ValueKind kind, const char *name,
                                       const char *file_name, const char *type,
                                       const char *encoding, const char *bytes, uint64_t offset,
                                       size_t size)
{
    (void)kind, (void)type, (void)encoding;
    Exchange *exchange = context;
    int result = 0;
    if (name && strcmp(name, "file") == 0) {
        exchange->has_file = true;
        result = (int64_t)offset == exchange->body.written
                     ? output_write(&exchange->body, bytes, size)
                     : REFUSE(exchange, "file", "the form has more than one file");
    } else if (name && !file_name) {
        result = add_to_field(exchange, name, (Text){size ? bytes : "", size}, offset == 0);
    }
    return result == 0 ? MHD_YES : MHD_NO;
}

int begin_body(Exchange *exchange)
{
    const char *type = request_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (output_open_spool(&exchange->body, &exchange->error) < 0)
        return -1;
    if (!type || strncasecmp(type, MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA,
                             strlen(MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA)) != 0)
        return 0;
    exchange->fields = json_object();
    exchange->form =
        MHD_create_post_processor(exchange->connection, FORM_BUFFER, take_form_piece, exchange);
    return exchange->form
               ? 0
               : REFUSE(exchange, NULL, "the form's Content-Type has no usable boundary");
}

void add_to_body(Exchange *exchange, const char *bytes, size_t size)
{
    if (error_is_set(&exchange->error))
        return;
    if (!exchange->form)
        output_write(&exchange->body, bytes, size);
    else if (MHD_post_process(exchange->form, bytes, size) != MHD_YES)
        (void)REFUSE(exchange, NULL, "the multipart form is damaged");
}

void end_body(Exchange *exchange)
{
    if (exchange->form && MHD_destroy_post_processor(exchange->form) != MHD_YES)
        (void)REFUSE(exchange, NULL, "the multipart form is damaged or cut short");
    exchange->form = NULL;
}

void release_body(Exchange *exchange)
{
    end_body(exchange);
    json_decref(exchange->fields);
    output_close(&exchange->body);
}

enum MHD_Result reply_with(Exchange *exchange, unsigned status, const char *type,
                           struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    exchange->status = status;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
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

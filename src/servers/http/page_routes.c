/* The daemon's page, and the files that it loads. */
#include "models/base/embedded.h"
#include "src/servers/http/routes.h"

#define SCRIPT "text/javascript; charset=utf-8"

EMBED_FILE(page, "src/servers/http/page.html");
EMBED_FILE(page_script, "src/servers/http/page.js");
EMBED_FILE(clips_script, "bindings/web/clips.js");
EMBED_FILE(page_style, "bindings/web/page.css");
EMBED_FILE(page_sample, "examples/speech.flac");

static enum MHD_Result serve_file(Exchange *exchange, const char *type, const char *bytes,
                                  size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT);
    if (response)
        MHD_add_response_header(
            response, "Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; "
            "img-src blob: data:; media-src blob:; connect-src 'self'; frame-ancestors 'none'");
    return reply_with(exchange, MHD_HTTP_OK, type, response);
}

enum MHD_Result serve_page(Exchange *exchange)
{
    return serve_file(exchange, "text/html; charset=utf-8", page, EMBEDDED_SIZE(page));
}

enum MHD_Result serve_page_script(Exchange *exchange)
{
    return serve_file(exchange, SCRIPT, page_script, EMBEDDED_SIZE(page_script));
}

enum MHD_Result serve_clips_script(Exchange *exchange)
{
    return serve_file(exchange, SCRIPT, clips_script, EMBEDDED_SIZE(clips_script));
}

enum MHD_Result serve_page_style(Exchange *exchange)
{
    return serve_file(exchange, "text/css; charset=utf-8", page_style, EMBEDDED_SIZE(page_style));
}

enum MHD_Result serve_page_sample(Exchange *exchange)
{
    return serve_file(exchange, "audio/flac", page_sample, EMBEDDED_SIZE(page_sample));
}

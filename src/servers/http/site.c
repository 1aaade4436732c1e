/* The web player's site: its files are linked in, and its models are the daemon's own weights. */
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/child.h"
#include "src/base/words.h"
#include "src/codec/builtins.h"
#include "src/servers/http/routes.h"

#define SITE "bindings/web/site/"
#define ENGINE "engine.wasm"
#define POLICY                                                                                     \
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' blob:; "             \
    "media-src blob:; frame-ancestors 'none'"

#define FOR_EACH_FILE(ROW)                                                                         \
    ROW(site_app_webmanifest, "app.webmanifest", SITE "app.webmanifest")                           \
    ROW(site_background_js, "background.js", SITE "background.js")                                 \
    ROW(site_coding_worker_js, "coding-worker.js", SITE "coding-worker.js")                        \
    ROW(site_coding_js, "coding.js", SITE "coding.js")                                             \
    ROW(site_daemon_js, "daemon.js", SITE "daemon.js")                                             \
    ROW(site_decoding_worker_js, "decoding-worker.js", SITE "decoding-worker.js")                  \
    ROW(site_dom_js, "dom.js", SITE "dom.js")                                                      \
    ROW(site_icon_svg, "icon.svg", SITE "icon.svg")                                                \
    ROW(site_index_html, "", SITE "index.html")                                                    \
    ROW(site_mp4_js, "mp4.js", SITE "mp4.js")                                                      \
    ROW(site_music_js, "music.js", SITE "music.js")                                                \
    ROW(site_offline_js, "offline.js", SITE "offline.js")                                          \
    ROW(site_page_css, "page.css", SITE "page.css")                                                \
    ROW(site_page_js, "page.js", SITE "page.js")                                                   \
    ROW(site_player_css, "player.css", SITE "player.css")                                          \
    ROW(site_player_js, "player.js", SITE "player.js")                                             \
    ROW(site_room_worker_js, "room-worker.js", SITE "room-worker.js")                              \
    ROW(site_room_worklet_js, "room-worklet.js", SITE "room-worklet.js")                           \
    ROW(site_room_js, "room.js", SITE "room.js")                                                   \
    ROW(site_shelf_js, "shelf.js", SITE "shelf.js")                                                \
    ROW(site_weights_js, "weights.js", SITE "weights.js")                                          \
    ROW(site_speechcodec_js, "speechcodec.js", "bindings/web/speechcodec.js")                      \
    ROW(site_sample_flac, "sample.flac", "examples/speech.flac")                                   \
    ROW(site_license, "LICENSE", "LICENSE")                                                        \
    ROW(site_card_md, "CARD.md", "models/builtin/CARD.md")

#define EMBED_ROW(symbol, name, path) EMBED_FILE(symbol, path);
#define TABLE_ROW(symbol, name, path) {"/" name, EMBEDDED(symbol)},

FOR_EACH_FILE(EMBED_ROW)

static const char description[] = "{\"daemon\": true}";

static const struct {
    const char *path;
    Embedded file;
} files[] = {{"/site.json", {description, description + sizeof description - 1}},
             FOR_EACH_FILE(TABLE_ROW)};

static Embedded find_file(const char *path)
{
    static const char *const parts[] = {
        [FILE_MODEL] = "model", [FILE_ENCODER] = "encoder", [FILE_NATURAL] = "natural"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (strcmp(path, files[i].path) == 0)
            return files[i].file;
    for (const Builtin *model = builtins; model < builtins + BUILTINS; model++)
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (!strcmp(path, path_format("/models/%s/%s.safetensors", model->name, parts[i]).text))
                return model->files[i];
    return (Embedded){0};
}

bool site_has(const char *path)
{
    return find_file(path).start || strcmp(path, "/" ENGINE) == 0;
}

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {{".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".json", "application/json"},
                                           {".webmanifest", "application/manifest+json"},
                                           {".svg", "image/svg+xml"},
                                           {".flac", "audio/flac"},
                                           {".wasm", "application/wasm"},
                                           {".safetensors", "application/octet-stream"}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    return path[1] ? "text/plain; charset=utf-8" : "text/html; charset=utf-8";
}

/* The engine needs another compiler, so it lies beside the helper programs, if it was built. */
static struct MHD_Response *open_engine(void)
{
    struct stat status;
    const Path path = find_helper(ENGINE);
    const int file = stat(path.text, &status) < 0 ? -1 : open(path.text, O_RDONLY | O_CLOEXEC);
    return file < 0 ? NULL : MHD_create_response_from_fd(status.st_size, file);
}

enum MHD_Result serve_site(Exchange *exchange)
{
    const Embedded file = find_file(exchange->path);
    struct MHD_Response *response =
        file.start ? MHD_create_response_from_buffer(embedded_size(file), (void *)file.start,
                                                     MHD_RESPMEM_PERSISTENT)
                   : open_engine();
    if (!response && !file.start) {
        error_describe(&exchange->error, "this speechd was built without " ENGINE
                                         ", which needs Clang, wasi-libc and CMake");
        return reply_failure(exchange, MHD_HTTP_NOT_FOUND);
    }
    if (response) {
        MHD_add_response_header(response, "Content-Security-Policy", POLICY);
        /* A model's weights are large, and change only with a release. */
        if (strstr(exchange->path, ".safetensors"))
            MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "max-age=3600");
    }
    return reply_with(exchange, MHD_HTTP_OK, type_of(exchange->path), response);
}

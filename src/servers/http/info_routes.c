/* The routes that only tell: none of them waits for a model. */
#include <stdlib.h>
#include <unistd.h>

#include "src/base/json.h"
#include "src/base/words.h"
#include "src/servers/http/routes.h"

enum MHD_Result serve_health(Exchange *exchange)
{
    return reply_json(exchange, MHD_HTTP_OK, json_pack("{ss}", "status", "ok"));
}

enum MHD_Result serve_status(Exchange *exchange)
{
    return reply_json(exchange, MHD_HTTP_OK, shared_models_status(exchange->models));
}

static void add_model(json_t *list, const char *name)
{
    json_array_append_new(list, json_pack("{so ss si ss}", "id", json_text(name), "object", "model",
                                          "created", 0, "owned_by", "speechd"));
}

enum MHD_Result serve_models(Exchange *exchange)
{
    const SharedModels *models = exchange->models;
    const Voice *voice = models->voice;
    json_t *list = json_array();
    add_model(list, speechcodec_model_name(models->codec));
    if (models->recognizer)
        add_model(list, recognizer_name(models->recognizer));
    if (voice)
        add_model(list, voice->name);
    return reply_json(exchange, MHD_HTTP_OK, json_pack("{ss so}", "object", "list", "data", list));
}

enum MHD_Result serve_speech_models(Exchange *exchange)
{
    const Voice *voice = exchange->models->voice;
    json_t *list = json_array();
    if (voice)
        add_model(list, voice->name);
    return reply_json(exchange, MHD_HTTP_OK, json_pack("{so}", "models", list));
}

static void add_voice_object(void *list, const char *name, const char *path)
{
    (void)path;
    json_array_append_new(list,
                          json_pack("{so so}", "id", json_text(name), "name", json_text(name)));
}

static void add_voice(void *list, const char *name, const char *path)
{
    (void)path;
    json_array_append_new(list, json_text(name));
}

enum MHD_Result serve_voices(Exchange *exchange)
{
    json_t *list = json_array();
    shared_models_list_voices(exchange->models,
                              exchange->for_open_webui ? add_voice_object : add_voice, list);
    return reply_json(exchange, MHD_HTTP_OK, json_pack("{so}", "voices", list));
}

/* A metric is left out where the status has no such key. */
static const struct {
    const char *name, *help, *path[3];
    double scale;
} metrics[] = {
    {"uptime_seconds", "Since the daemon started.", {"uptime_s"}, 1},
    {"load_ratio", "The share of one core in use.", {"load"}, 1},
    {"speech_probability", "That the microphone hears speech.", {"speech"}, 1},
    {"delay_seconds", "From microphone to speaker.", {"delay_ms"}, 1e-3},
    {"dropouts_total", "Overruns and underruns.", {"dropouts"}, 1},
    {"lost_frames_total", "Frames that had to be concealed.", {"lost_frames"}, 1},
    {"audio_running", "Whether the devices run.", {"audio", "running"}, 1},
    {"audio_restarts_total", "Times that the devices were reopened.", {"audio", "restarts"}, 1},
    {"link_connected", "Whether the peer is heard.", {"link", "connected"}, 1},
    {"link_packets_sent_total", "Packets sent.", {"link", "packets", "sent"}, 1},
    {"link_packets_received_total", "Packets taken.", {"link", "packets", "received"}, 1},
    {"link_packets_lost_total", "Packets that never came.", {"link", "packets", "lost"}, 1},
    {"link_packets_rejected_total",
     "Packets altered or mismatched.",
     {"link", "packets", "rejected"},
     1},
    {"assistant_turns_total", "Questions heard.", {"assistant", "turns"}, 1},
    {"assistant_interruptions_total", "Answers cut short.", {"assistant", "interruptions"}, 1},
};

static void print_status(json_t *status, FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        const char *name = metrics[i].name;
        const json_t *value = status;
        for (int depth = 0; depth < 3 && metrics[i].path[depth]; depth++)
            value = json_object_get(value, metrics[i].path[depth]);
        if (value)
            fprintf(out, "# HELP speechd_%s %s\n# TYPE speechd_%s %s\nspeechd_%s %.10g\n", name,
                    metrics[i].help, name, strstr(name, "_total") ? "counter" : "gauge", name,
                    json_is_true(value) + metrics[i].scale * json_number_value(value));
    }
    json_decref(status);
}

static void print_memory(FILE *out)
{
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (sizes && fscanf(sizes, "%*s %31s", pages) == 1)
        fprintf(out,
                "# HELP process_resident_memory_bytes Resident memory.\n# TYPE "
                "process_resident_memory_bytes gauge\nprocess_resident_memory_bytes %lld\n",
                strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE));
    if (sizes)
        fclose(sizes);
}

enum MHD_Result serve_metrics(Exchange *exchange)
{
    static const char *const kinds[JOB_KINDS] = {"speech", "recognition", "codec"};
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return MHD_NO;
    print_status(shared_models_status(exchange->models), out);
    print_memory(out);
    print_request_counts(exchange->server, out);
    fputs("# HELP speechd_jobs Jobs that run or wait.\n# TYPE speechd_jobs gauge\n", out);
    for (int i = 0; i < JOB_KINDS; i++)
        fprintf(out, "speechd_jobs{kind=\"%s\"} %d\n", kinds[i], exchange->models->jobs[i]);
    fclose(out);
    return reply_text(exchange, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

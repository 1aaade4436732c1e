/* Two forms give the whole text as well as its parts. What has to come second waits in a spool. */
#include "src/speech/stt/transcript.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "src/speech/stt/subtitles.h"

typedef struct {
    Output *output, spool;
    TranscriptForm form;
    int64_t count;
} Transcript;

/* As the inside of a JSON string. */
static int write_escaped(Output *output, const char *space, const char *text)
{
    json_t *string = json_string(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    const int result =
        quoted ? output_print(output, "%s%.*s", space, (int)strlen(quoted) - 2, quoted + 1)
               : FAIL_NO_MEMORY(output->error);
    free(quoted);
    json_decref(string);
    return result;
}

static double finite_or_zero(double x)
{
    return isfinite(x) ? x : 0;
}

static int spool_segment(Transcript *transcript, const Segment *segment,
                         const Recognition *recognition, double latest)
{
    json_t *tokens = json_array();
    for (int i = 0; i < recognition->token_count; i++)
        json_array_append_new(tokens, json_integer(recognition->tokens[i]));
    json_t *entry =
        json_pack("{sI sI sf sf ss so sf sf sf sf}", "id", (json_int_t)transcript->count, "seek",
                  (json_int_t)segment->first_frame * FRAME_HOPS, "start", time_within(segment, 0),
                  "end", fmin(time_within(segment, 1), latest), "text", recognition->text, "tokens",
                  tokens, "temperature", recognition->temperature, "avg_logprob",
                  finite_or_zero(recognition->mean_log_probability), "compression_ratio",
                  recognition->compression_ratio, "no_speech_prob",
                  finite_or_zero(recognition->no_speech_probability));
    char *text = json_dumps(entry, JSON_REAL_PRECISION(8));
    const int result =
        text ? output_print(&transcript->spool, "%s\n  %s", transcript->count ? "," : "", text)
             : FAIL_NO_MEMORY(transcript->output->error);
    free(text);
    json_decref(entry);
    return result;
}

static int write_utterance(void *context, const Segment *segment, const Recognition *recognition,
                           double seconds)
{
    Transcript *transcript = context;
    Output *output = transcript->output;
    const TranscriptForm form = transcript->form;
    const char *space = transcript->count ? " " : "", *text = recognition->text;
    if (form == TRANSCRIPT_TEXT)
        return output_print(output, "%s\n", text);
    if (form == TRANSCRIPT_SRT || form == TRANSCRIPT_VTT)
        return write_cues(output, form == TRANSCRIPT_VTT, &transcript->count, segment, text,
                          seconds);
    if (form == TRANSCRIPT_EVENTS)
        output_print(output, "data: {\"type\": \"transcript.text.delta\", \"delta\": \"");
    write_escaped(output, space, text);
    if (form == TRANSCRIPT_EVENTS && output_print(output, "\"}\n\n") == 0)
        write_escaped(&transcript->spool, space, text);
    if (form == TRANSCRIPT_JSON)
        spool_segment(transcript, segment, recognition, seconds);
    transcript->count++;
    return error_is_set(output->error) ? -1 : 0;
}

static int finish(void *context, const char *language, double seconds)
{
    Transcript *transcript = context;
    Output *output = transcript->output;
    if (transcript->form == TRANSCRIPT_BRIEF_JSON)
        return output_print(output, "\"}\n");
    if (transcript->form == TRANSCRIPT_JSON)
        output_print(output,
                     "\",\n\"task\": \"transcribe\", \"language\": \"%s\", \"duration\": %.3f, "
                     "\"segments\": [",
                     language ? language : "", seconds);
    else if (transcript->form == TRANSCRIPT_EVENTS)
        output_print(output, "data: {\"type\": \"transcript.text.done\", \"text\": \"");
    else
        return 0;
    if (error_is_set(output->error) || output_copy_spool(output, &transcript->spool) < 0)
        return -1;
    return output_print(output, "%s", transcript->form == TRANSCRIPT_JSON ? "\n]}\n" : "\"}\n\n");
}

static void destroy(void *context)
{
    output_close(&((Transcript *)context)->spool);
    free(context);
}

AudioWriter *transcript_writer_create(Output *output, TranscriptForm form,
                                      const RecognitionModels *recognition)
{
    static const char *const openings[TRANSCRIPT_EVENTS + 1] = {[TRANSCRIPT_VTT] = "WEBVTT\n\n",
                                                                [TRANSCRIPT_JSON] = "{\"text\": \"",
                                                                [TRANSCRIPT_BRIEF_JSON] =
                                                                    "{\"text\": \""};
    Transcript *transcript = malloc(sizeof *transcript);
    if (!transcript) {
        error_describe(output->error, "out of memory");
        return NULL;
    }
    *transcript = (Transcript){.output = output, .spool.descriptor = -1, .form = form};
    if (((form == TRANSCRIPT_JSON || form == TRANSCRIPT_EVENTS) &&
         output_open_spool(&transcript->spool, output->error) < 0) ||
        (openings[form] && output_print(output, "%s", openings[form]) < 0)) {
        destroy(transcript);
        return NULL;
    }
    return transcriber_create(recognition, (TextSink){write_utterance, finish, destroy, transcript},
                              output->error);
}

/* Two forms give the whole text as well as its parts. What has to come later waits in a spool. */
#include "src/speech/stt/transcript.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/speech/stt/subtitles.h"

typedef struct {
    Output *output, spool, word_spool;
    TranscriptForm form;
    bool translated, word_times, in_line;
    Subtitles subtitles;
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

static double rounded(double x, double steps)
{
    return isfinite(x) ? round(x * steps) / steps : 0;
}

/* Adds to a list, and takes over the entry. */
static void spool_entry(Output *spool, json_t *entry)
{
    char *text = json_dumps(entry, JSON_REAL_PRECISION(12));
    if (text)
        output_print(spool, "%s\n  %s", spool->written ? "," : "", text);
    else
        error_describe(spool->error, "out of memory");
    free(text);
    json_decref(entry);
}

static void spool_segment(Transcript *transcript, const Phrase *phrase)
{
    json_t *tokens = json_array();
    for (int i = 0; i < phrase->token_count; i++)
        json_array_append_new(tokens, json_integer(phrase->tokens[i]));
    spool_entry(
        &transcript->spool,
        json_pack("{sI sI sf sf ss+ ss* so sf sf sf sf}", "id", (json_int_t)transcript->count,
                  "seek", (json_int_t)phrase->first_frame * FRAME_HOPS, "start",
                  rounded(phrase_start(phrase), 1e3), "end", rounded(phrase_end(phrase), 1e3),
                  "text", phrase->space, phrase->text, "speaker", phrase->talker, "tokens", tokens,
                  "temperature", rounded(phrase->temperature, 1e6), "avg_logprob",
                  rounded(phrase->mean_log_probability, 1e6), "compression_ratio",
                  rounded(phrase->compression_ratio, 1e6), "no_speech_prob",
                  rounded(phrase->no_speech_probability, 1e6)));
}

static void spool_words(Transcript *transcript, const Phrase *phrase)
{
    for (const Word *word = phrase->words; word < phrase->words + phrase->word_count; word++)
        spool_entry(&transcript->word_spool,
                    json_pack("{ss# sf sf sf ss*}", "word", phrase->text + word->offset, word->size,
                              "start", rounded(word->start, 1e3), "end", rounded(word->end, 1e3),
                              "probability", rounded(word->probability, 1e3), "speaker",
                              phrase->talker));
}

static void write_json(Transcript *transcript, const Phrase *phrase)
{
    Output *output = transcript->output;
    const TranscriptForm form = transcript->form;
    const char *space = transcript->count ? phrase->space : "";
    if (form == TRANSCRIPT_EVENTS)
        output_print(output, "data: {\"type\": \"transcript.text.delta\", \"delta\": \"");
    write_escaped(output, space, phrase->text);
    if (form == TRANSCRIPT_EVENTS && output_print(output, "\"}\n\n") == 0)
        write_escaped(&transcript->spool, space, phrase->text);
    if (form == TRANSCRIPT_JSON)
        spool_segment(transcript, phrase);
    if (form == TRANSCRIPT_JSON && transcript->word_times)
        spool_words(transcript, phrase);
    transcript->count++;
}

/* With times, the lines are those of a label track in Audacity. */
static void write_plain(Transcript *transcript, const Phrase *phrase)
{
    const char *talker = phrase->talker ? phrase->talker : "", *colon = *talker ? ": " : "";
    const Word *end = phrase->words + phrase->word_count;
    if (!transcript->word_times)
        output_print(transcript->output, "%s%s%s%s%s", transcript->in_line ? phrase->space : "",
                     talker, colon, phrase->text, phrase->ends_line ? "\n" : "");
    for (const Word *word = phrase->words; transcript->word_times && word < end; word++)
        output_print(transcript->output, "%.3f\t%.3f\t%s%s%.*s\n", word->start, word->end, talker,
                     colon, word->size, phrase->text + word->offset);
    transcript->in_line = !phrase->ends_line;
}

static int write_phrase(void *context, const Phrase *phrase)
{
    Transcript *transcript = context;
    if (transcript->form == TRANSCRIPT_TEXT)
        write_plain(transcript, phrase);
    else if (transcript->form == TRANSCRIPT_SRT || transcript->form == TRANSCRIPT_VTT)
        write_cues(&transcript->subtitles, phrase);
    else
        write_json(transcript, phrase);
    return error_is_set(transcript->output->error) ? -1 : 0;
}

static int write_list(Output *output, const char *name, const Output *spool)
{
    return output_print(output, ", \"%s\": [", name) < 0 || output_copy_spool(output, spool) < 0
               ? -1
               : output_print(output, "\n]");
}

static int finish(void *context, const char *language, double seconds)
{
    Transcript *transcript = context;
    Output *output = transcript->output;
    switch (transcript->form) {
    case TRANSCRIPT_BRIEF_JSON:
        return output_print(output, "\"}\n");
    case TRANSCRIPT_JSON:
        if (output_print(output, "\",\n\"task\": \"%s\", \"language\": \"%s\", \"duration\": %.3f",
                         transcript->translated ? "translate" : "transcribe",
                         language ? language : "", seconds) < 0 ||
            write_list(output, "segments", &transcript->spool) < 0 ||
            (transcript->word_times && write_list(output, "words", &transcript->word_spool) < 0))
            return -1;
        return output_print(output, "}\n");
    case TRANSCRIPT_EVENTS:
        if (output_print(output, "data: {\"type\": \"transcript.text.done\", \"text\": \"") < 0 ||
            output_copy_spool(output, &transcript->spool) < 0)
            return -1;
        return output_print(output, "\"}\n\n");
    default:
        return 0;
    }
}

static void destroy(void *context)
{
    Transcript *transcript = context;
    output_close(&transcript->spool);
    output_close(&transcript->word_spool);
    free(transcript);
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
    *transcript = (Transcript){
        .output = output,
        .spool.descriptor = -1,
        .word_spool.descriptor = -1,
        .form = form,
        .translated = recognition->listening.translate,
        .word_times = recognition->listening.word_times,
        .subtitles = {output, form == TRANSCRIPT_VTT, recognition->listening.word_times, 0}};
    if (((form == TRANSCRIPT_JSON || form == TRANSCRIPT_EVENTS) &&
         output_open_spool(&transcript->spool, output->error) < 0) ||
        (form == TRANSCRIPT_JSON && recognition->listening.word_times &&
         output_open_spool(&transcript->word_spool, output->error) < 0) ||
        (openings[form] && output_print(output, "%s", openings[form]) < 0)) {
        destroy(transcript);
        return NULL;
    }
    return transcriber_create(recognition, (TextSink){write_phrase, finish, destroy, transcript},
                              output->error);
}

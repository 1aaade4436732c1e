#include "src/speech/stt/transcript.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/output.h"
#include "src/speech/text/sentences.h"

typedef struct {
    Output *output, spool, word_spool;
    TranscriptForm form;
    bool translated, word_times, in_line;
    int64_t count; /* of the cues or JSON segments so far */
} Transcript;

/* SubRip and WebVTT. A cue is a phrase, or part of a long one, and is timed by its words. */

#define LONGEST_CUE 7.0 /* seconds */

enum { LINE = 42 }; /* columns */

/* The words [first, end) of a phrase. */
typedef struct {
    const Phrase *phrase;
    int first, end;
} Caption;

static Text text_in(Caption cue)
{
    const Word *first = &cue.phrase->words[cue.first], *last = &cue.phrase->words[cue.end - 1];
    return (Text){cue.phrase->text + first->offset, last->offset + last->size - first->offset};
}

static int columns_of(Caption cue)
{
    int columns = 0;
    uint32_t character;
    for (Text text = text_in(cue); text.size > 0; columns += is_cjk(character) ? 2 : 1)
        text = text_from(text, utf8_decode(text, &character));
    return columns;
}

/* The penalty for a line or cue break before a word, in columns. */
static double cost_of_break(const Phrase *phrase, int word)
{
    const Word *before = &phrase->words[word - 1];
    const Text text = word_text(phrase, before);
    size_t last = text.size - 1;
    uint32_t mark;
    while (utf8_decode(text_from(text, last), &mark) == 0 && last > 0)
        last--;
    const bool clause =
        mark == ',' || mark == ':' || mark == U'，' || mark == U'、' || mark == U'،';
    const double pause = fmin(phrase->words[word].start - before->end, 0.5);
    return (is_sentence_mark(mark) ? 0 : clause ? 8 : 24) - 30 * pause;
}

/* The first of `parts` about equal parts, of at most `most` columns unless it is one word. */
static Caption first_part(Caption cue, int parts, int most)
{
    const int columns = columns_of(cue);
    Caption best = {cue.phrase, cue.first, cue.first + 1};
    double least = INFINITY;
    for (Caption part = best; part.end < cue.end && columns_of(part) <= most; part.end++) {
        const int own = columns_of(part);
        const bool crowds = columns - own > (parts - 1) * most;
        const double cost = fabs(own - (double)columns / parts) +
                            cost_of_break(cue.phrase, part.end) + (crowds ? LINE : 0);
        if (cost < least) {
            least = cost;
            best = part;
        }
    }
    return best;
}

static Caption first_cue(Caption rest)
{
    const Word *words = rest.phrase->words;
    const int most = 2 * LINE - LINE / 8; /* slack, since a line break is rarely central */
    const double seconds = words[rest.end - 1].end - words[rest.first].start;
    const int parts = (int)ceil(fmax((double)columns_of(rest) / most, seconds / LONGEST_CUE));
    return parts > 1 ? first_part(rest, parts, most) : rest;
}

static void write_time(Transcript *transcript, const char *before, double seconds,
                       const char *after)
{
    TimeText time = format_exact_time(seconds);
    if (transcript->form == TRANSCRIPT_SRT)
        *strchr(time.text, '.') = ',';
    output_print(transcript->output, "%s%s%s", before, time.text, after);
}

/* WebVTT has markup. SubRip has no escapes, but an arrow in its text would start a cue. */
static void write_cue_word(Transcript *transcript, Text text)
{
    char escaped[sizeof "&amp;" * MAX_PHRASE_TEXT], *end = escaped;
    for (const char *at = text.start; at < text.start + text.size; at++) {
        const char *entity = *at == '&'   ? "&amp;"
                             : *at == '<' ? "&lt;"
                             : *at == '>' ? "&gt;"
                                          : NULL;
        if (transcript->form == TRANSCRIPT_VTT && entity)
            end = stpcpy(end, entity);
        else if (*at != '>' || at == text.start || at[-1] != '-')
            *end++ = *at;
    }
    output_write(transcript->output, escaped, end - escaped);
}

static void write_cue_text(Transcript *transcript, Caption cue)
{
    const Word *words = cue.phrase->words;
    const int second_line = columns_of(cue) > LINE ? first_part(cue, 2, LINE).end : cue.end;
    if (cue.phrase->talker)
        output_print(transcript->output,
                     transcript->form == TRANSCRIPT_VTT ? "<v %s>" : "%s: ", cue.phrase->talker);
    for (int i = cue.first; i < cue.end; i++) {
        if (i > cue.first) {
            const bool spaced = words[i].offset > words[i - 1].offset + words[i - 1].size;
            output_print(transcript->output, "%s", i == second_line ? "\n" : spaced ? " " : "");
            if (transcript->word_times)
                write_time(transcript, "<", words[i].start, ">");
        }
        write_cue_word(transcript, word_text(cue.phrase, &words[i]));
    }
    output_print(transcript->output, "\n\n");
}

/* With word times, WebVTT marks each word's start, and SubRip has a cue for each word. */
static void write_cues(Transcript *transcript, const Phrase *phrase)
{
    const bool word_by_word = transcript->word_times && transcript->form == TRANSCRIPT_SRT;
    for (Caption rest = {phrase, 0, phrase->word_count}; rest.first < rest.end;) {
        const Caption cue =
            word_by_word ? (Caption){phrase, rest.first, rest.first + 1} : first_cue(rest);
        if (transcript->form == TRANSCRIPT_SRT)
            output_print(transcript->output, "%" PRId64 "\n", ++transcript->count);
        write_time(transcript, "", phrase->words[cue.first].start, " --> ");
        write_time(transcript, "", phrase->words[cue.end - 1].end, "\n");
        write_cue_text(transcript, cue);
        rest.first = cue.end;
    }
}

/* Text and JSON. Two JSON forms give the text twice, so the later copy waits in a spool. */

/* Writes text with JSON's escapes, but without quotes. */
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

/* Appends to a spooled JSON array. Takes ownership of `entry`. */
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

/* With word times, the lines are in the format of an Audacity label track. */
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
        write_cues(transcript, phrase);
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
    Transcript *transcript = allocate(sizeof *transcript, output->error);
    if (!transcript)
        return NULL;
    *transcript = (Transcript){.output = output,
                               .spool.descriptor = -1,
                               .word_spool.descriptor = -1,
                               .form = form,
                               .translated = recognition->options.translate,
                               .word_times = recognition->options.word_times};
    if (((form == TRANSCRIPT_JSON || form == TRANSCRIPT_EVENTS) &&
         output_open_spool(&transcript->spool, output->error) < 0) ||
        (form == TRANSCRIPT_JSON && recognition->options.word_times &&
         output_open_spool(&transcript->word_spool, output->error) < 0) ||
        (openings[form] && output_print(output, "%s", openings[form]) < 0)) {
        destroy(transcript);
        return NULL;
    }
    return transcriber_create(recognition, (TextSink){write_phrase, finish, destroy, transcript},
                              output->error);
}

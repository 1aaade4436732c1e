/* A cue is a phrase, or part of one that is too long, and is timed by its first and last words. */
#include "src/speech/stt/subtitles.h"

#include <inttypes.h>
#include <math.h>

#include "src/speech/text/sentences.h"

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

/* What it costs to break before a word, in columns of imbalance. */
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
    const int most = 2 * LINE - LINE / 8; /* two lines never break at the very middle */
    const double seconds = words[rest.end - 1].end - words[rest.first].start;
    const int parts = (int)ceil(fmax((double)columns_of(rest) / most, seconds / LONGEST_CUE));
    return parts > 1 ? first_part(rest, parts, most) : rest;
}

static void write_time(Subtitles *subtitles, const char *before, double seconds, const char *after)
{
    const long long ms = llround(1000 * seconds);
    output_print(subtitles->output, "%s%02lld:%02lld:%02lld%c%03lld%s", before, ms / 3600000,
                 ms / 60000 % 60, ms / 1000 % 60, subtitles->web ? '.' : ',', ms % 1000, after);
}

/* WebVTT has markup. SubRip has no escapes, but an arrow in its text would start a cue. */
static void write_escaped(Subtitles *subtitles, Text text)
{
    char escaped[sizeof "&amp;" * MAX_PHRASE_TEXT], *end = escaped;
    for (const char *at = text.start; at < text.start + text.size; at++) {
        const char *entity = *at == '&'   ? "&amp;"
                             : *at == '<' ? "&lt;"
                             : *at == '>' ? "&gt;"
                                          : NULL;
        if (subtitles->web && entity)
            end = stpcpy(end, entity);
        else if (*at != '>' || at == text.start || at[-1] != '-')
            *end++ = *at;
    }
    output_write(subtitles->output, escaped, end - escaped);
}

static void write_text(Subtitles *subtitles, Caption cue)
{
    const Word *words = cue.phrase->words;
    const int second_line = columns_of(cue) > LINE ? first_part(cue, 2, LINE).end : cue.end;
    if (cue.phrase->talker)
        output_print(subtitles->output, subtitles->web ? "<v %s>" : "%s: ", cue.phrase->talker);
    for (int i = cue.first; i < cue.end; i++) {
        if (i > cue.first) {
            const bool spaced = words[i].offset > words[i - 1].offset + words[i - 1].size;
            output_print(subtitles->output, "%s", i == second_line ? "\n" : spaced ? " " : "");
            if (subtitles->word_times)
                write_time(subtitles, "<", words[i].start, ">");
        }
        write_escaped(subtitles, word_text(cue.phrase, &words[i]));
    }
    output_print(subtitles->output, "\n\n");
}

int write_cues(Subtitles *subtitles, const Phrase *phrase)
{
    const bool word_by_word = subtitles->word_times && !subtitles->web;
    for (Caption rest = {phrase, 0, phrase->word_count}; rest.first < rest.end;) {
        const Caption cue =
            word_by_word ? (Caption){phrase, rest.first, rest.first + 1} : first_cue(rest);
        if (!subtitles->web)
            output_print(subtitles->output, "%" PRId64 "\n", ++subtitles->count);
        write_time(subtitles, "", phrase->words[cue.first].start, " --> ");
        write_time(subtitles, "", phrase->words[cue.end - 1].end, "\n");
        write_text(subtitles, cue);
        rest.first = cue.end;
    }
    return error_is_set(subtitles->output->error) ? -1 : 0;
}

/* Whisper is not asked for times. A long utterance's text is spread evenly over its speech. */
#include "src/speech/stt/subtitles.h"

#include <inttypes.h>

#include "src/speech/text/sentences.h"

enum { LINE = 42, CUE = 2 * LINE }; /* in bytes */

double time_within(const Segment *segment, double share)
{
    int spoken = 0, frame = 0;
    for (int i = 0; i < segment->frames; i++)
        spoken += is_speech(segment->speech[i]);
    const long before = lround(share * spoken);
    for (int seen = 0; frame < segment->frames && seen < spoken; frame++) {
        if (is_speech(segment->speech[frame]) && seen++ == before)
            break;
    }
    return (double)(segment->first_frame + frame) * FRAME_SECONDS;
}

static int write_time(Output *output, bool web, double seconds, const char *after)
{
    const long long ms = llround(1000 * seconds);
    return output_print(output, "%02lld:%02lld:%02lld%c%03lld%s", ms / 3600000, ms / 60000 % 60,
                        ms / 1000 % 60, web ? '.' : ',', ms % 1000, after);
}

/* WebVTT has markup. SubRip has no escapes, but an arrow in its text would start a cue. */
static int write_line(Output *output, bool web, Text line)
{
    char escaped[sizeof "&amp;" * CUE], *end = escaped;
    for (const char *at = line.start; at < line.start + line.size; at++) {
        const char *entity = *at == '&'   ? "&amp;"
                             : *at == '<' ? "&lt;"
                             : *at == '>' ? "&gt;"
                                          : NULL;
        if (web && entity)
            end = stpcpy(end, entity);
        else if (*at != '>' || at == line.start || at[-1] != '-')
            *end++ = *at;
    }
    return end > escaped ? output_print(output, "%.*s\n", (int)(end - escaped), escaped) : 0;
}

static size_t cue_size(Text text)
{
    const size_t sentence = sentence_size(text, true);
    const size_t whole = sentence > LINE / 2 ? sentence : text.size, cues = (whole + CUE - 1) / CUE;
    const size_t even = whole / cues + LINE / 4;
    return best_cut((Text){text.start, whole}, even < CUE ? even : CUE);
}

int write_cues(Output *output, bool web, int64_t *cues, const Segment *segment, const char *text,
               double latest)
{
    const double length = (double)strlen(text);
    for (Text rest = text_trimmed(text_of(text)); rest.size > 0;) {
        const Text cue = {rest.start, cue_size(rest)};
        const size_t first_line =
            cue.size > LINE ? best_cut(cue, cue.size / 2 + LINE / 8) : cue.size;
        rest = text_trimmed(text_from(rest, cue.size));
        const double start = time_within(segment, (double)(cue.start - text) / length);
        const double end =
            fmax(start + 0.001,
                 fmin(time_within(segment, (double)(rest.start - text) / length), latest));
        if ((!web && output_print(output, "%" PRId64 "\n", ++*cues) < 0) ||
            write_time(output, web, start, " --> ") < 0 || write_time(output, web, end, "\n") < 0 ||
            write_line(output, web, (Text){cue.start, first_line}) < 0 ||
            write_line(output, web, text_trimmed(text_from(cue, first_line))) < 0 ||
            output_print(output, "\n") < 0)
            return -1;
    }
    return 0;
}

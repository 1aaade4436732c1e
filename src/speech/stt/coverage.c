/*
 * Timestamps do not show all that is missing: Whisper may put a pair of them around a turn that it
 * skipped. Its attention does, since no token looks there.
 */
#include "src/speech/stt/coverage.h"

#include <ctype.h>

#include "src/speech/stt/phrasing.h"

/* In frames. */
enum {
    REACH_BEFORE = 3, /* of a token's sound, around the peak of its attention */
    REACH_AFTER = 5,
    LEAST_GAP = 10,       /* of speech, since a word may be drawn out */
    LEAST_UNTIMED_GAP = 4 /* of speech that is in no phrase by the timestamps either */
};

typedef struct {
    const Vocabulary *vocabulary;
    const Draft *draft;
    const Segment *segment;
    int peaks[MAX_DRAFT_TOKENS]; /* the frame of each token of text */
    bool attended[MAX_SEGMENT_FRAMES], timed[MAX_SEGMENT_FRAMES];
} Map;

static bool is_text(const Map *map, int token)
{
    return map->draft->tokens[token] < map->vocabulary->end;
}

static void mark(bool *frames, int from, int to)
{
    for (int i = from > 0 ? from : 0; i < to && i < MAX_SEGMENT_FRAMES; i++)
        frames[i] = true;
}

/* A token such as "1665" or "%" stands for several words. */
static int reach_after(const Map *map, int token)
{
    char text[MAX_TOKEN_BYTES];
    int reach = REACH_AFTER;
    for (size_t i =
             byte_tokenizer_decode(map->vocabulary->tokenizer, text, map->draft->tokens[token]);
         i > 0; i--)
        reach += isdigit((uint8_t)text[i - 1]) || text[i - 1] == '$' || text[i - 1] == '%'
                     ? REACH_AFTER
                     : 0;
    return reach;
}

static void draw_map(Map *map, const Alignment *alignment)
{
    int opened = 0;
    for (int i = 0; i < map->draft->count; i++) {
        if (is_text(map, i)) {
            const int peak = map->peaks[i] = alignment_peak(alignment, i) / FRAME_POSITIONS;
            mark(map->attended, peak - REACH_BEFORE, peak + reach_after(map, i) + 1);
            continue;
        }
        const int frame = (map->draft->tokens[i] - map->vocabulary->first_time) / FRAME_POSITIONS;
        if (i > 0 && is_text(map, i - 1))
            mark(map->timed, opened, frame + 1);
        opened = frame;
    }
    if (map->draft->translated && is_text(map, map->draft->count - 1))
        mark(map->timed, opened, MAX_SEGMENT_FRAMES);
}

static bool is_gap(const Map *map, int from, int to)
{
    int spoken = 0, untimed = 0;
    for (int i = from; i < to; i++) {
        spoken += is_speech(map->segment->speech[i]);
        untimed += is_speech(map->segment->speech[i]) && !map->timed[i];
    }
    return (spoken >= LEAST_GAP && !map->draft->translated) || untimed >= LEAST_UNTIMED_GAP;
}

/* Of the words from `first` on, the one that best divides those heard before `frame` from the rest.
 */
static int first_token_after(const Map *map, int first, int frame)
{
    int best = first, lead = 0, best_lead = 0;
    for (int token = first + 1; token <= map->draft->count; token++) {
        if (is_text(map, token - 1))
            lead += map->peaks[token - 1] < frame ? 1 : -1;
        const bool between = token == map->draft->count || !is_text(map, token) ||
                             starts_word(map->vocabulary, map->draft, token);
        if (between && lead > best_lead) {
            best = token;
            best_lead = lead;
        }
    }
    return best;
}

static bool has_text(const Map *map, int first, int end)
{
    while (first < end && !is_text(map, first))
        first++;
    return first < end;
}

/* Moves a gap's edges out to the likeliest pauses, so that its first and last words are whole. */
static Span widen(const Map *map, int from, int to)
{
    const Segment *segment = map->segment;
    return (Span){.from = from > 0 ? pause_near(segment, from - 1, 2) : 0,
                  .to = to < segment->frames ? pause_near(segment, to, 1) + 1 : to};
}

/*
 * The last span is always the rest of the draft. A token that looked at the wrong place leaves no
 * text between two gaps, which are then one.
 */
static void add_gap(Coverage *coverage, const Map *map, Span gap)
{
    Span rest = coverage->spans[--coverage->count];
    const int token = gap.to == rest.to ? rest.end : first_token_after(map, rest.first, gap.from);
    if (!has_text(map, token, rest.end))
        gap.to = rest.to;
    if (has_text(map, rest.first, token)) {
        gap.from = gap.from > rest.from ? gap.from : rest.from + 1;
        coverage->spans[coverage->count++] = (Span){rest.from, gap.from, rest.first, token};
    } else {
        gap.from = coverage->count > 0 ? coverage->spans[--coverage->count].from : 0;
    }
    coverage->spans[coverage->count++] = gap;
    if (gap.to < rest.to)
        coverage->spans[coverage->count++] = (Span){gap.to, rest.to, token, rest.end};
}

void coverage_find(Coverage *coverage, const Vocabulary *vocabulary, const Draft *draft,
                   const Alignment *alignment, const Segment *segment)
{
    Map map = {.vocabulary = vocabulary, .draft = draft, .segment = segment};
    draw_map(&map, alignment);
    *coverage = (Coverage){{{0, segment->frames, 0, draft->count}}, 1};
    for (int from = 0, to; from < segment->frames; from = to + 1) {
        for (to = from; to < segment->frames && !map.attended[to];)
            to++;
        const Span *last = &coverage->spans[coverage->count - 1];
        if (is_gap(&map, from, to) && last->end > 0 && coverage->count + 2 <= MAX_SPANS)
            add_gap(coverage, &map, widen(&map, from, to));
    }
}

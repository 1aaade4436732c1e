#include "src/speech/stt/alignment.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/words.h"

/* Token times, as in timing.py of OpenAI's Whisper, but from the decoding pass's own attention. */

enum { MAX_COLUMNS = PADDED(WHISPER_POSITIONS), MEDIAN_REACH = 3, PEAK_REACH = 2 };
enum { FROM_BOTH, FROM_TOKEN_BEFORE, FROM_POSITION_BEFORE };

void alignment_init(Alignment *alignment, Arena *arena)
{
    const size_t cells = (size_t)(MAX_DECODED_TOKENS + 1) * MAX_COLUMNS;
    alignment->head = arena_alloc(arena, cells, sizeof(float));
    alignment->attention = arena_alloc(arena, cells, sizeof(float));
    alignment->match = arena_alloc(arena, cells, sizeof(float));
    alignment->moves = arena_alloc(arena, cells, 1);
}

static void softmax(const Kernels *kernels, float *row, int count)
{
    const float top = row[index_of_largest(row, count)];
    float total = 0;
    for (int i = 0; i < PADDED(count); i++)
        row[i] = i < count ? row[i] - top : 0;
    kernels->exp(row, PADDED(count));
    for (int i = 0; i < count; i++)
        total += row[i];
    for (int i = 0; i < count; i++)
        row[i] /= total;
}

/* Gives each column a mean of 0 and a variance of 1. */
static void standardise(float *matrix, int rows, int positions)
{
    const int stride = PADDED(positions);
    for (float *column = matrix; column < matrix + positions; column++) {
        double sum = 0, squares = 0;
        for (int row = 0; row < rows; row++) {
            const double x = column[row * stride];
            sum += x;
            squares += x * x;
        }
        const double mean = sum / rows, scale = 1 / sqrt(fmax(squares / rows - mean * mean, 1e-30));
        for (int row = 0; row < rows; row++)
            column[row * stride] = (float)((column[row * stride] - mean) * scale);
    }
}

static inline void order(float *low, float *high)
{
    const float a = *low, b = *high;
    *low = a < b ? a : b;
    *high = a > b ? a : b;
}

/* The median of seven neighbours, by four passes of a bubble sort, which has no branches. */
static float median_at(const float *row, int count, int place)
{
    float x[2 * MEDIAN_REACH + 1];
    for (int i = -MEDIAN_REACH; i <= MEDIAN_REACH; i++)
        x[i + MEDIAN_REACH] = row[place + i < 0 ? 0 : place + i < count ? place + i : count - 1];
#pragma GCC unroll 4
    for (int end = 2 * MEDIAN_REACH; end >= MEDIAN_REACH; end--)
#pragma GCC unroll 6
        for (int i = 0; i < end; i++)
            order(x + i, x + i + 1);
    return x[MEDIAN_REACH];
}

static void add_head(Alignment *alignment, const Kernels *kernels)
{
    const int positions = alignment->positions, stride = PADDED(positions);
    const int cells = alignment->rows * stride;
    for (int at = 0; at < cells; at += stride) {
        softmax(kernels, alignment->head + at, positions);
        for (int i = at; i < at + positions; i++)
            alignment->attention[i] += alignment->head[i];
    }
    standardise(alignment->head, alignment->rows, positions);
    for (int at = 0; at < cells; at += stride)
        for (int i = 0; i < positions; i++)
            alignment->match[at + i] += median_at(alignment->head + at, positions, i);
}

/* Spreads the rows [first, end) evenly over the positions [from, to]. */
static void spread(Alignment *alignment, int first, int end, int from, int to)
{
    const int last = alignment->positions - 1;
    from = fixed_clamp(from, 0, last);
    to = fixed_clamp(to, from, last);
    for (int row = first; row < end; row++) {
        const int at = row * PADDED(alignment->positions);
        const int place = from + (to - from) * (2 * (row - first) + 1) / (2 * (end - first));
        alignment->attention[at + place] = 1;
        for (int i = 0; i <= last; i++)
            alignment->match[at + i] = -(float)abs(i - place);
    }
}

/* In a translation, attention does not follow the audio, so times come from the timestamps. */
static void follow_timestamps(Alignment *alignment, const Vocabulary *vocabulary,
                              const Hypothesis *hypothesis)
{
    for (int first = 0, end; first < hypothesis->count; first = end) {
        for (end = first + 1; end < hypothesis->count && hypothesis->tokens[end] < vocabulary->end;)
            end++;
        const int from = hypothesis->tokens[first] - vocabulary->first_time;
        spread(alignment, first, first + 1, from, from);
        spread(alignment, first + 1, end, from,
               end < hypothesis->count ? hypothesis->tokens[end] - vocabulary->first_time
                                       : alignment->positions);
    }
    spread(alignment, hypothesis->count, alignment->rows, alignment->positions,
           alignment->positions);
}

void alignment_measure(Alignment *alignment, Decoding *decoding, const Hypothesis *hypothesis,
                       int positions)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    /* The decoding step after the last word gives that word's end time. */
    alignment->rows =
        hypothesis->count + (hypothesis->tokens[hypothesis->count - 1] < vocabulary->end);
    alignment->positions = positions;
    const size_t bytes = sizeof(float) * alignment->rows * PADDED(positions);
    memset(alignment->attention, 0, bytes);
    memset(alignment->match, 0, bytes);
    if (hypothesis->translated) {
        follow_timestamps(alignment, vocabulary, hypothesis);
        return;
    }
    for (int i = 0; i < vocabulary->alignment_head_count; i++) {
        whisper_attention(&decoding->state, vocabulary->alignment_heads[i], hypothesis->offset - 1,
                          alignment->rows, positions, alignment->head);
        add_head(alignment, &decoding->model.head.engine->kernels);
    }
}

/* The position that a token attends to most. */
static int alignment_peak(const Alignment *alignment, int token)
{
    const int positions = alignment->positions;
    const float *row = alignment->attention + token * PADDED(positions);
    float smooth[MAX_COLUMNS] = {0};
    for (int i = 0; i < positions; i++)
        for (int near = i - PEAK_REACH; near <= i + PEAK_REACH; near++)
            smooth[i] += near >= 0 && near < positions ? row[near] : 0;
    return index_of_largest(smooth, positions);
}

/* The forward pass of dynamic time warping: finds the best move into each cell. */
static void find_moves(Alignment *alignment, int first, int last, int from, int to)
{
    float sums[MAX_COLUMNS];
    for (int i = from; i < to; i++)
        sums[i] = -INFINITY;
    for (int token = first; token <= last; token++) {
        const int at = token * PADDED(alignment->positions);
        float diagonal = token == first ? 0 : -INFINITY, left = -INFINITY;
        for (int i = from; i < to; i++) {
            const float before[] = {diagonal, sums[i], left};
            const int move = index_of_largest(before, 3);
            alignment->moves[at + i] = (uint8_t)move;
            diagonal = sums[i];
            sums[i] = left = before[move] + alignment->match[at + i];
        }
    }
}

void alignment_warp(Alignment *alignment, int first, int last, int from, int to, int *starts)
{
    find_moves(alignment, first, last, from, to);
    for (int token = last, position = to - 1; token >= first;) {
        const int move = position > from
                             ? alignment->moves[token * PADDED(alignment->positions) + position]
                             : FROM_TOKEN_BEFORE;
        starts[token] = position;
        token -= move != FROM_POSITION_BEFORE;
        position -= move != FROM_TOKEN_BEFORE;
    }
}

/* From tokens to text and timed words. */

enum { MAX_CHARACTER_BYTES = 4 };

typedef struct {
    uint32_t first, last;
} Block;

static bool is_in(uint32_t character, const Block *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (character >= blocks[i].first && character <= blocks[i].last)
            return true;
    return false;
}

/* The letters of Thai, Lao, Burmese, Khmer, kana and Han, without the marks that combine. */
static bool is_unspaced(uint32_t character)
{
    static const Block blocks[] = {{0x0E01, 0x0E2E}, {0x0E40, 0x0E44}, {0x0E81, 0x0EAE},
                                   {0x0EC0, 0x0EC4}, {0x1000, 0x102A}, {0x1780, 0x17B3},
                                   {0x3041, 0x3096}, {0x30A1, 0x30FA}, {0x3400, 0x9FFF}};
    return is_in(character, blocks, COUNT_OF(blocks));
}

/* Not a space, a punctuation mark, a symbol such as ♪, or an emoji. */
static bool is_spoken(uint32_t character)
{
    static const Block silent[] = {{0x80, 0xBF},     {0x060C, 0x061F}, {0x0964, 0x0965},
                                   {0x2000, 0x2BFF}, {0x3000, 0x3003}, {0x3008, 0x301F},
                                   {0xFE00, 0xFF0F}, {0xFF1A, 0xFF20}, {0x1F000, 0x1FAFF}};
    return character < 0x80 ? isalnum((int)character) : !is_in(character, silent, COUNT_OF(silent));
}

/* Whether a word starts with this token. A character may be spread over several tokens. */
static bool starts_word(const Vocabulary *vocabulary, const Hypothesis *hypothesis, int token)
{
    char bytes[MAX_CHARACTER_BYTES + MAX_TOKEN_BYTES];
    size_t size = 0;
    for (int i = token; i < hypothesis->count && hypothesis->tokens[i] < vocabulary->end &&
                        size < MAX_CHARACTER_BYTES;
         i++)
        size += byte_tokenizer_decode(vocabulary->tokenizer, bytes + size, hypothesis->tokens[i]);
    uint32_t character;
    return size > 0 && utf8_decode((Text){bytes, size}, &character) > 0 &&
           (character == ' ' || is_unspaced(character));
}

/* Appends to the phrase's text, without invalid UTF-8 or leading spaces. Returns the new size. */
static int append(Phrase *phrase, int size, Text bytes)
{
    for (int used; bytes.size > 0; bytes = text_from(bytes, used ? used : 1)) {
        uint32_t character;
        used = utf8_decode(bytes, &character);
        if (used == 0 || size + used >= MAX_PHRASE_TEXT || (size == 0 && character <= ' '))
            continue;
        if (size == 0)
            phrase->space = is_unspaced(character) ? "" : " ";
        size += utf8_encode(phrase->text + size, character < ' ' ? ' ' : character);
    }
    return size;
}

/* The offset after the last spoken character, or 0. */
static size_t spoken_size(Text bytes)
{
    size_t end = 0;
    for (size_t at = 0, used; at < bytes.size; at += used ? used : 1) {
        uint32_t character;
        used = utf8_decode(text_from(bytes, at), &character);
        end = used > 0 && is_spoken(character) ? at + used : end;
    }
    return end;
}

/* Punctuation aligns with the pause after a word, so the word ends where its punctuation starts. */
static int add_word(Phrase *phrase, int size, const Vocabulary *vocabulary,
                    const Hypothesis *hypothesis, const int *starts, int first, int end)
{
    char bytes[MAX_PHRASE_TEXT + MAX_TOKEN_BYTES];
    size_t count = 0, offsets[MAX_DECODED_TOKENS];
    float sum = 0;
    for (int i = first; i < end; i++) {
        offsets[i] = count;
        if (count < MAX_PHRASE_TEXT)
            count +=
                byte_tokenizer_decode(vocabulary->tokenizer, bytes + count, hypothesis->tokens[i]);
        sum += expf(hypothesis->log_probabilities[i]);
    }
    const size_t spoken = spoken_size((Text){bytes, count});
    const int grown = append(phrase, size, (Text){bytes, count});
    int after = first;
    while (after < end && offsets[after] < spoken)
        after++;
    if (spoken > 0 && grown > size)
        phrase->words[phrase->word_count++] =
            (Word){phrase->word_count ? size : 0, 0, starts[first] * POSITION_SECONDS,
                   starts[after] * POSITION_SECONDS, sum / (float)(end - first)};
    return grown;
}

void phrase_from_tokens(Phrase *phrase, const Vocabulary *vocabulary, const Hypothesis *hypothesis,
                        const int *starts, int first, int end)
{
    *phrase = (Phrase){.token_count = end - first,
                       .temperature = hypothesis->temperature,
                       .mean_log_probability = hypothesis->mean_log_probability,
                       .compression_ratio = hypothesis->compression_ratio,
                       .no_speech_probability = hypothesis->no_speech_probability};
    memcpy(phrase->tokens, hypothesis->tokens + first,
           phrase->token_count * sizeof *phrase->tokens);
    int size = 0;
    for (int token = first + 1; token <= end; token++)
        if (token == end || starts_word(vocabulary, hypothesis, token)) {
            size = add_word(phrase, size, vocabulary, hypothesis, starts, first, token);
            first = token;
        }
    while (size > 0 && phrase->text[size - 1] == ' ')
        phrase->text[--size] = '\0';
    for (int i = phrase->word_count - 1; i >= 0; i--) {
        Word *word = &phrase->words[i];
        const Text text = text_trimmed((Text){phrase->text + word->offset, size - word->offset});
        size = word->offset;
        word->offset = (int)(text.start - phrase->text);
        word->size = (int)text.size;
    }
}

/*
 * Skipped speech. Timestamps can miss it, since Whisper may put a pair of them around a turn that
 * it left out. Cross-attention shows it, since no token attends there.
 */

/* In frames. */
enum {
    REACH_BEFORE = 3, /* a token covers these frames around its attention peak */
    REACH_AFTER = 5,
    LEAST_GAP = 10,       /* of unattended speech; less may be a drawn-out word */
    LEAST_UNTIMED_GAP = 4 /* the same, if it is outside all timestamps too */
};

typedef struct {
    const Vocabulary *vocabulary;
    const Hypothesis *hypothesis;
    const Segment *segment;
    int peaks[MAX_DECODED_TOKENS]; /* the frame of each token of text */
    bool attended[MAX_SEGMENT_FRAMES], timed[MAX_SEGMENT_FRAMES];
} CoverageMap;

static bool is_text(const CoverageMap *map, int token)
{
    return map->hypothesis->tokens[token] < map->vocabulary->end;
}

static void mark(bool *frames, int from, int to)
{
    for (int i = from > 0 ? from : 0; i < to && i < MAX_SEGMENT_FRAMES; i++)
        frames[i] = true;
}

/* The frames that a token covers after its peak. "1665" or "%" is spoken as several words. */
static int reach_after(const CoverageMap *map, int token)
{
    char text[MAX_TOKEN_BYTES];
    int reach = REACH_AFTER;
    for (size_t i = byte_tokenizer_decode(map->vocabulary->tokenizer, text,
                                          map->hypothesis->tokens[token]);
         i > 0; i--)
        reach += isdigit((uint8_t)text[i - 1]) || text[i - 1] == '$' || text[i - 1] == '%'
                     ? REACH_AFTER
                     : 0;
    return reach;
}

static void fill_map(CoverageMap *map, const Alignment *alignment)
{
    int opened = 0;
    for (int i = 0; i < map->hypothesis->count; i++) {
        if (is_text(map, i)) {
            const int peak = map->peaks[i] = alignment_peak(alignment, i) / FRAME_POSITIONS;
            mark(map->attended, peak - REACH_BEFORE, peak + reach_after(map, i) + 1);
            continue;
        }
        const int frame =
            (map->hypothesis->tokens[i] - map->vocabulary->first_time) / FRAME_POSITIONS;
        if (i > 0 && is_text(map, i - 1))
            mark(map->timed, opened, frame + 1);
        opened = frame;
    }
    if (map->hypothesis->translated && is_text(map, map->hypothesis->count - 1))
        mark(map->timed, opened, MAX_SEGMENT_FRAMES);
}

static bool is_gap(const CoverageMap *map, int from, int to)
{
    int spoken = 0, untimed = 0;
    for (int i = from; i < to; i++) {
        spoken += is_speech(map->segment->speech[i]);
        untimed += is_speech(map->segment->speech[i]) && !map->timed[i];
    }
    return (spoken >= LEAST_GAP && !map->hypothesis->translated) || untimed >= LEAST_UNTIMED_GAP;
}

/* The word boundary from `first` on that best separates tokens before `frame` from later ones. */
static int first_token_after(const CoverageMap *map, int first, int frame)
{
    int best = first, lead = 0, best_lead = 0;
    for (int token = first + 1; token <= map->hypothesis->count; token++) {
        if (is_text(map, token - 1))
            lead += map->peaks[token - 1] < frame ? 1 : -1;
        const bool between = token == map->hypothesis->count || !is_text(map, token) ||
                             starts_word(map->vocabulary, map->hypothesis, token);
        if (between && lead > best_lead) {
            best = token;
            best_lead = lead;
        }
    }
    return best;
}

static bool has_text(const CoverageMap *map, int first, int end)
{
    while (first < end && !is_text(map, first))
        first++;
    return first < end;
}

/* Moves a gap's edges out to the likeliest pauses, so that its first and last words are whole. */
static Span widen(const CoverageMap *map, int from, int to)
{
    const Segment *segment = map->segment;
    return (Span){.from = from > 0 ? pause_near(segment, from - 1, 2) : 0,
                  .to = to < segment->frames ? pause_near(segment, to, 1) + 1 : to};
}

/*
 * Splits the last span, which holds the remaining tokens, around `gap`. Two gaps with no text
 * between them are joined: only a stray attention peak separated them.
 */
static void add_gap(Coverage *coverage, const CoverageMap *map, Span gap)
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

void coverage_find(Coverage *coverage, const Vocabulary *vocabulary, const Hypothesis *hypothesis,
                   const Alignment *alignment, const Segment *segment)
{
    CoverageMap map = {.vocabulary = vocabulary, .hypothesis = hypothesis, .segment = segment};
    fill_map(&map, alignment);
    *coverage = (Coverage){{{0, segment->frames, 0, hypothesis->count}}, 1};
    for (int from = 0, to; from < segment->frames; from = to + 1) {
        for (to = from; to < segment->frames && !map.attended[to];)
            to++;
        const Span *last = &coverage->spans[coverage->count - 1];
        if (is_gap(&map, from, to) && last->end > 0 && coverage->count + 2 <= MAX_SPANS)
            add_gap(coverage, &map, widen(&map, from, to));
    }
}

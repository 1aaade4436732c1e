/* The method is that of timing.py in OpenAI's Whisper, on the attention of the decoding itself. */
#include "src/speech/stt/alignment.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_COLUMNS = PADDED(WHISPER_POSITIONS), MEDIAN_REACH = 3, PEAK_REACH = 2 };
enum { FROM_BOTH, FROM_TOKEN_BEFORE, FROM_POSITION_BEFORE };

void alignment_init(Alignment *alignment, Arena *arena)
{
    const size_t cells = (size_t)(MAX_DRAFT_TOKENS + 1) * MAX_COLUMNS;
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

/* In a translation the heads do not follow the speech, so only the timestamps tell. */
static void follow_timestamps(Alignment *alignment, const Vocabulary *vocabulary,
                              const Draft *draft)
{
    for (int first = 0, end; first < draft->count; first = end) {
        for (end = first + 1; end < draft->count && draft->tokens[end] < vocabulary->end;)
            end++;
        const int from = draft->tokens[first] - vocabulary->first_time;
        spread(alignment, first, first + 1, from, from);
        spread(alignment, first + 1, end, from,
               end < draft->count ? draft->tokens[end] - vocabulary->first_time
                                  : alignment->positions);
    }
    spread(alignment, draft->count, alignment->rows, alignment->positions, alignment->positions);
}

void alignment_measure(Alignment *alignment, Decoding *decoding, const Draft *draft, int positions)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    /* The step after the last word marks that word's end. */
    alignment->rows = draft->count + (draft->tokens[draft->count - 1] < vocabulary->end);
    alignment->positions = positions;
    const size_t bytes = sizeof(float) * alignment->rows * PADDED(positions);
    memset(alignment->attention, 0, bytes);
    memset(alignment->match, 0, bytes);
    if (draft->translated) {
        follow_timestamps(alignment, vocabulary, draft);
        return;
    }
    for (int i = 0; i < vocabulary->alignment_head_count; i++) {
        whisper_attention(&decoding->state, vocabulary->alignment_heads[i], draft->offset - 1,
                          alignment->rows, positions, alignment->head);
        add_head(alignment, &decoding->model.head.engine->kernels);
    }
}

int alignment_peak(const Alignment *alignment, int token)
{
    const int positions = alignment->positions;
    const float *row = alignment->attention + token * PADDED(positions);
    float smooth[MAX_COLUMNS] = {0};
    for (int i = 0; i < positions; i++)
        for (int near = i - PEAK_REACH; near <= i + PEAK_REACH; near++)
            smooth[i] += near >= 0 && near < positions ? row[near] : 0;
    return index_of_largest(smooth, positions);
}

/* Finds, for each cell, the move into it on the path with the greatest sum. */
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

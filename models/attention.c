/*
 * A step's tokens all enter the ring before any of them attends, so that one pass over a head's
 * cache serves many queries. The ring is longer than the window by as much as that takes.
 */
#include "models/attention.h"

#include <string.h>

/* Less work is over before another thread could help. */
enum { SHARED_PRODUCTS = 1 << 15 };

typedef struct {
    StageState *state;
    int layer;
    int queries, parts; /* for each cached head */
} Attention;

static int heads_per_key(const Stage *stage)
{
    return stage->width / stage->key_width;
}

static int token_size(const Stage *stage)
{
    return stage->width + 2 * stage->key_width;
}

/* Of one head's keys, and as many for its values. */
static size_t cached_cells(const StageState *state)
{
    const size_t size = state->stage->rope.size;
    return (state->stage->math->narrow ? size / sizeof(Cell) + 1 : size) * PADDED(state->ring);
}

void attention_state_init(StageState *state, Arena *arena)
{
    const Stage *stage = state->stage;
    const int queries = state->tokens * heads_per_key(stage);
    state->ring = stage->window.length + state->tokens - 1;
    for (int i = 0; i < stage->layer_count; i++)
        if (!stage->layers[i].taps)
            state->caches[i] =
                arena_alloc(arena, 2 * cached_cells(state) * (stage->key_width / stage->rope.size),
                            sizeof(Cell));
    state->attending_size = (size_t)(queries < MAX_QUERIES ? queries : MAX_QUERIES) *
                            (2 * stage->rope.size + PADDED(state->ring));
    state->attending = arena_alloc(
        arena, workers_count(stage->engine->workers) * state->attending_size, sizeof(Cell));
}

static HeadCache head_cache(const StageState *state, int layer, int head)
{
    const int size = state->stage->rope.size;
    const size_t cells = cached_cells(state);
    Cell *keys = state->caches[layer] + 2 * cells * head;
    return (HeadCache){keys, keys + cells, size, state->ring, 0};
}

static void normalise_heads(const Stage *stage, Cell *x, int count, const Norm *norm)
{
    for (int at = 0; norm->gain && at < count; at += stage->rope.size)
        stage->math->norm(&stage->engine->kernels, x + at, x + at, norm, stage->rope.size);
}

/* Rotates a token's queries and keys, and puts its keys and values in place of the oldest. */
static void remember_token(StageState *state, int layer, int token, const Cell *turns)
{
    const Stage *stage = state->stage;
    const int size = stage->rope.size, slot = (int)((state->position + token) % state->ring);
    Cell *queries = state->wide + token * token_size(stage), *keys = queries + stage->width;
    normalise_heads(stage, queries, stage->width, &stage->layers[layer].query_norm);
    normalise_heads(stage, keys, stage->key_width, &stage->layers[layer].key_norm);
    stage->math->rotate(&stage->engine->kernels, queries, stage->width + stage->key_width,
                        &stage->rope, turns + token * size);
    for (int head = 0; head < stage->key_width / size; head++) {
        const HeadCache cache = head_cache(state, layer, head);
        stage->math->remember(&stage->engine->kernels, &cache, slot, keys + head * size,
                              keys + stage->key_width + head * size);
    }
}

/* The position after the last that a token sees. */
static int64_t sight_end(const StageState *state, int token)
{
    const int block = state->stage->window.block;
    return state->position + (int64_t)(token / block + 1) * block;
}

static SlotRun visible_slots(const StageState *state, int token)
{
    const Window *window = &state->stage->window;
    const int64_t end = sight_end(state, token);
    const int64_t back =
        (window->from_step_end ? state->position + state->tokens : end) - window->length;
    const int64_t first = back > 0 ? back : 0;
    return (SlotRun){(int)(first % state->ring), (int)(end - first)};
}

/* A cached head's queries are counted token by token, and within a token head by head. */
static void attend_part(void *context, int part, int thread)
{
    const Attention *attention = context;
    const StageState *state = attention->state;
    const Stage *stage = state->stage;
    const int size = stage->rope.size, group = heads_per_key(stage);
    const int head = part / attention->parts, piece = part % attention->parts;
    const int first = piece * attention->queries / attention->parts;
    const int count = (piece + 1) * attention->queries / attention->parts - first;
    Cell *queries = state->attending + thread * state->attending_size;
    Cell *results = queries + count * size, *scores = results + count * size;
    SlotRun visible[MAX_QUERIES];
    for (int i = 0; i < count; i++) {
        const int token = (first + i) / group, place = (head * group + (first + i) % group) * size;
        memcpy(queries + i * size, state->wide + token * token_size(stage) + place,
               size * sizeof(Cell));
        visible[i] = visible_slots(state, token);
    }
    HeadCache cache = head_cache(state, attention->layer, head);
    const int64_t end = sight_end(state, (first + count - 1) / group);
    cache.filled = end < cache.ring ? (int)end : cache.ring;
    stage->math->attend(&stage->engine->kernels, results, queries, visible, count, &cache, scores);
    for (int i = 0; i < count; i++) {
        const int token = (first + i) / group, place = (head * group + (first + i) % group) * size;
        memcpy(state->branch + token * stage->width + place, results + i * size,
               size * sizeof(Cell));
    }
}

void attend(StageState *state, int layer, const Cell *turns)
{
    const Stage *stage = state->stage;
    for (int token = 0; token < state->tokens; token++)
        remember_token(state, layer, token, turns);
    const int queries = state->tokens * heads_per_key(stage);
    Attention attention = {state, layer, queries, (queries + MAX_QUERIES - 1) / MAX_QUERIES};
    const int seen = visible_slots(state, state->tokens - 1).count;
    const bool shared = (int64_t)state->tokens * stage->width * seen >= SHARED_PRODUCTS;
    workers_run(shared ? stage->engine->workers : NULL, attend_part, &attention,
                stage->key_width / stage->rope.size * attention.parts);
}

/*
 * All of a step's tokens enter the KV cache before any of them attends, so that one pass over a
 * head's cache serves many queries. The ring has extra slots beyond the window for this.
 */
#include "models/nn/attention.h"

#include <string.h>

#include "dsp/kernels/wide_loops.h"

/* Below this many multiplications, waking other threads costs more than it saves. */
enum { SHARED_PRODUCTS = 1 << 15 };

/* One layer's keys and values, head by head. */
typedef struct {
    Cell *cells;
    int ring;
} Cache;

/* Queries that share one pass over a head's cache. The offsets are those of the first head. */
typedef struct {
    int count, filled;
    int from[MAX_QUERIES], to[MAX_QUERIES];
    SlotRun visible[MAX_QUERIES];
} Part;

typedef struct {
    StageState *state;
    Cache cache;
    bool to_source;
    int before;       /* the tokens of earlier steps in the batch */
    int query_stride; /* from token to token */
    int parts;        /* for each cached head */
    const Part *only; /* planned once for all heads, if there is just one */
} Attention;

static int heads_per_key(const Stage *stage)
{
    return stage->width / stage->key_width;
}

static int key_heads(const Stage *stage)
{
    return stage->key_width / stage->rope.size;
}

static int token_size(const Stage *stage)
{
    return stage->width + 2 * stage->key_width;
}

/* The size of one head's keys. Its values take the same room. */
static size_t cached_cells(const Stage *stage, int ring)
{
    const size_t size = stage->rope.size;
    return (stage->math->narrow ? size / 2 + 1 : size) * PADDED(ring);
}

static Cell *allocate_cache(const Stage *stage, int ring, Arena *arena)
{
    return arena_alloc(arena, 2 * cached_cells(stage, ring) * key_heads(stage), sizeof(Cell));
}

void attention_state_init(StageState *state, Arena *arena)
{
    const Stage *stage = state->stage;
    const int queries = state->tokens * heads_per_key(stage);
    /* If the window is just one step, nothing is kept, so the layers can share one cache. */
    const bool forgets =
        stage->window.length == state->tokens && stage->window.block == state->tokens;
    state->ring = forgets ? state->tokens : stage->window.length + state->tokens - 1;
    for (int i = 0; i < stage->layer_count; i++) {
        if (!stage->layers[i].taps)
            state->caches[i] = forgets && state->caches[0]
                                   ? state->caches[0]
                                   : allocate_cache(stage, state->ring, arena);
        if (stage->source_length)
            state->sources[i] = allocate_cache(stage, stage->source_length, arena);
    }
    const int slots = state->ring > stage->source_length ? state->ring : stage->source_length;
    state->attending_size = (size_t)(queries < MAX_QUERIES ? queries : MAX_QUERIES) *
                            (2 * stage->rope.size + PADDED(slots));
    state->attending = arena_alloc(
        arena, workers_count(stage->engine->workers) * state->attending_size, sizeof(Cell));
}

static HeadCache head_cache(const Stage *stage, Cache cache, int head)
{
    const size_t cells = cached_cells(stage, cache.ring);
    Cell *keys = cache.cells + 2 * cells * head;
    return (HeadCache){keys, keys + cells, stage->rope.size, cache.ring, 0};
}

/* Stores one token's keys, and its values, which follow them in `keys`. */
static void remember(const Stage *stage, Cache cache, int slot, const Cell *keys)
{
    for (int head = 0; head < key_heads(stage); head++, keys += stage->rope.size) {
        const HeadCache own = head_cache(stage, cache, head);
        stage->math->remember(&stage->engine->kernels, &own, slot, keys, keys + stage->key_width);
    }
}

static void normalise_heads(const Stage *stage, Cell *x, int count, const Norm *norm)
{
    for (int at = 0; norm->gain && at < count; at += stage->rope.size)
        stage->math->norm(&stage->engine->kernels, x + at, x + at, norm, stage->rope.size);
}

/* Applies RoPE to a token's queries and keys, and overwrites the oldest slot of the KV cache. */
static void remember_token(StageState *state, int layer, int token, const Cell *turns)
{
    const Stage *stage = state->stage;
    Cell *queries = state->wide + token * token_size(stage), *keys = queries + stage->width;
    normalise_heads(stage, queries, stage->width, &stage->layers[layer].query_norm);
    normalise_heads(stage, keys, stage->key_width, &stage->layers[layer].key_norm);
    stage->math->rotate(&stage->engine->kernels, queries, stage->width + stage->key_width,
                        &stage->rope, turns + token * stage->rope.size);
    remember(stage, (Cache){state->caches[layer], state->ring},
             (int)((state->position + token) % state->ring), keys);
}

/* One past the last position that a token attends to. */
static int64_t sight_end(const Attention *attention, int token)
{
    const StageState *state = attention->state;
    const int block = state->stage->window.block, end = (token / block + 1) * block;
    const int64_t start = state->position + attention->before;
    return attention->to_source ? state->source_view.first + state->source_view.count
                                : start + (end < state->tokens ? end : state->tokens);
}

static SlotRun visible_slots(const Attention *attention, int token)
{
    const StageState *state = attention->state;
    const Window *window = &state->stage->window;
    const int64_t end = sight_end(attention, token);
    const int64_t back =
        (window->from_step_end ? state->position + attention->before + state->tokens : end) -
        window->length;
    const int64_t first = attention->to_source ? state->source_view.first : back > 0 ? back : 0;
    return (SlotRun){(int)(first % attention->cache.ring), (int)(end - first)};
}

/* A KV head's queries are ordered by token, and within a token by query head. */
static void plan_part(Part *part, const Attention *attention, int index)
{
    const Stage *stage = attention->state->stage;
    const int group = heads_per_key(stage), queries = attention->state->tokens * group;
    const int first = index * queries / attention->parts;
    part->count = (index + 1) * queries / attention->parts - first;
    for (int i = 0; i < part->count; i++) {
        const int token = (first + i) / group, place = (first + i) % group * stage->rope.size;
        part->from[i] = (attention->before + token) * attention->query_stride + place;
        part->to[i] = (attention->before + token) * stage->width + place;
        part->visible[i] = visible_slots(attention, token);
    }
    const int64_t end = sight_end(attention, (first + part->count - 1) / group);
    part->filled = end < attention->cache.ring ? (int)end : attention->cache.ring;
}

/* A head is only a few vectors, so an inline copy is faster than calling memcpy(). */
static void copy_head(Cell *to, const Cell *from, int size)
{
    for (int i = 0; i < size; i += LANES)
        memcpy(to + i, from + i, LANES * sizeof *to);
}

WIDE_LOOPS static void attend_part(void *context, int job, int thread)
{
    const Attention *attention = context;
    const StageState *state = attention->state;
    const Stage *stage = state->stage;
    const int head = job / attention->parts;
    Part own;
    if (!attention->only)
        plan_part(&own, attention, job % attention->parts);
    const Part *part = attention->only ? attention->only : &own;
    const int size = stage->rope.size, place = head * heads_per_key(stage) * size;
    Cell *queries = state->attending + thread * state->attending_size;
    Cell *results = queries + part->count * size, *scores = results + part->count * size;
    for (int i = 0; i < part->count; i++)
        copy_head(queries + i * size, state->wide + part->from[i] + place, size);
    HeadCache cache = head_cache(stage, attention->cache, head);
    cache.filled = part->filled;
    stage->math->attend(&stage->engine->kernels, results, queries, part->visible, part->count,
                        &cache, scores);
    for (int i = 0; i < part->count; i++)
        copy_head(state->branch + part->to[i] + place, results + i * size, size);
}

static void attend_all(StageState *state, Cache cache, bool to_source, int before, int query_stride)
{
    const Stage *stage = state->stage;
    const int parts = (state->tokens * heads_per_key(stage) + MAX_QUERIES - 1) / MAX_QUERIES;
    Attention attention = {state, cache, to_source, before, query_stride, parts, NULL};
    Part only;
    if (parts == 1) {
        plan_part(&only, &attention, 0);
        attention.only = &only;
    }
    const int seen = visible_slots(&attention, state->tokens - 1).count;
    const bool shared = (int64_t)state->tokens * stage->width * seen >= SHARED_PRODUCTS;
    workers_run(shared ? stage->engine->workers : NULL, attend_part, &attention,
                key_heads(stage) * attention.parts);
}

void attend(StageState *state, int layer, const Cell *turns)
{
    const Cache cache = {state->caches[layer], state->ring};
    for (int before = 0; before < stage_tokens(state); before += state->tokens) {
        for (int token = before; token < before + state->tokens; token++)
            remember_token(state, layer, token, turns);
        attend_all(state, cache, false, before, token_size(state->stage));
    }
}

void remember_source(StageState *state, const Cell *source, int count, int batch)
{
    const Stage *stage = state->stage;
    state->source_count = count;
    state->source_view = (SlotRun){0, count};
    for (int layer = 0; layer < stage->layer_count; layer++) {
        const Linear *keys = &stage->layers[layer].source_keys;
        for (int token = 0; token < count; token++) {
            if (token % batch == 0)
                linear_apply(keys, state->wide, source + token * stage->width,
                             count - token < batch ? count - token : batch, state->narrow);
            remember(stage, (Cache){state->sources[layer], stage->source_length}, token,
                     state->wide + token % batch * keys->outputs);
        }
    }
}

void attend_to_source(StageState *state, int layer)
{
    const int width = state->stage->width;
    if (state->source_queries[layer])
        memcpy(state->source_queries[layer] + state->position * width, state->wide,
               sizeof(Cell) * stage_tokens(state) * width);
    const Cache cache = {state->sources[layer], state->stage->source_length};
    for (int before = 0; before < stage_tokens(state); before += state->tokens)
        attend_all(state, cache, true, before, width);
}

void read_source_keys(const StageState *state, int layer, int head, float *keys)
{
    const Stage *stage = state->stage;
    const HeadCache cache =
        head_cache(stage, (Cache){state->sources[layer], stage->source_length}, head);
    const int slots = PADDED(state->source_count), size = cache.size;
    if (!stage->math->narrow) {
        memcpy(keys, cache.keys, sizeof *keys * slots * size);
        return;
    }
    const int16_t *narrow = cache.keys;
    const float *steps = key_steps_of(&cache);
    for (int slot = 0; slot < slots; slot++)
        for (int i = 0; i < size; i++)
            keys[packed_f32_index(slot, i, size)] =
                (float)narrow[packed_i8_index(slot, i, size)] * steps[slot];
}

/* Allocations that are checked once and released together. */
#ifndef MODELS_ARENA_H
#define MODELS_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as all zeros. */
typedef struct {
    struct ArenaBlock *blocks;
    bool failed;
} Arena;

/* Returns zeroed memory on a cache line's boundary, or NULL with `failed` set. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void arena_release(Arena *arena);

#endif

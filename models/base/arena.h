/* Allocations that are checked once and released together. */
#ifndef MODELS_BASE_ARENA_H
#define MODELS_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as all zeros. */
typedef struct {
    struct ArenaBlock *blocks;
    char *reserved;
    size_t reserved_size, reserved_used;
    size_t total; /* bytes allocated so far */
    bool failed;
} Arena;

/* Call it before any allocation. The first `size` bytes allocated will be on huge pages. */
void arena_reserve(Arena *arena, size_t size);

/* Returns zeroed memory aligned to a cache line, or NULL with `failed` set. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void arena_release(Arena *arena);

#endif

#include "models/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

struct ArenaBlock {
    struct ArenaBlock *next;
};

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    struct ArenaBlock *block = NULL;
    if (count <= SIZE_MAX / 2 / size)
        block = calloc(1, count * size + CACHE_LINE);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block + (CACHE_LINE - (uintptr_t)block % CACHE_LINE);
}

void arena_release(Arena *arena)
{
    while (arena->blocks) {
        struct ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

#include "models/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

/* AddressSanitizer sees overruns only between separate allocations. */
#if defined(__SANITIZE_ADDRESS__)
#define CHECKED_MEMORY
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CHECKED_MEMORY
#endif
#endif

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

struct ArenaBlock {
    struct ArenaBlock *next;
};

/* Uses huge pages: 4 KiB page faults on the weights would be a third of start-up time. */
void arena_reserve(Arena *arena, size_t size)
{
#if defined(MADV_HUGEPAGE) && !defined(CHECKED_MEMORY)
    size += 2 * (size_t)HUGE_PAGE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, size, MADV_HUGEPAGE);
    *arena = (Arena){NULL, memory, size, HUGE_PAGE - (uintptr_t)memory % HUGE_PAGE, 0, false};
#else
    (void)arena;
    (void)size;
#endif
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    const bool possible = count <= SIZE_MAX / 2 / size;
    const size_t bytes = (count * size / CACHE_LINE + 1) * CACHE_LINE;
    arena->total += bytes;
    if (possible && bytes <= arena->reserved_size - arena->reserved_used) {
        arena->reserved_used += bytes;
        return arena->reserved + arena->reserved_used - bytes;
    }
    struct ArenaBlock *block = possible ? calloc(1, count * size + CACHE_LINE) : NULL;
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
#ifdef MADV_HUGEPAGE
    if (arena->reserved)
        munmap(arena->reserved, arena->reserved_size);
#endif
    *arena = (Arena){0};
}

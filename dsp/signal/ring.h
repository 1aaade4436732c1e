/* A lock-free queue of samples between one writer and one reader, threads or processes. */
#ifndef DSP_SIGNAL_RING_H
#define DSP_SIGNAL_RING_H

#include <stddef.h>

typedef struct Ring Ring;

static inline size_t ring_capacity_for(size_t samples)
{
    size_t capacity = 1;
    while (capacity < samples)
        capacity *= 2;
    return capacity;
}

/* `capacity` is a power of two. The caller supplies the memory, so that it can be shared. */
size_t ring_bytes(size_t capacity);
Ring *ring_init(void *memory, size_t capacity);

size_t ring_count(const Ring *ring);
size_t ring_space(const Ring *ring);

/* Each moves what it can and returns that count. NULL writes silence, or discards what is read. */
size_t ring_write(Ring *ring, const float *samples, size_t count);
size_t ring_read(Ring *ring, float *samples, size_t count);

#endif

#include "dsp/signal/ring.h"

#include <stdatomic.h>

struct Ring {
    /* Running totals. The size is a power of two, so they may wrap. */
    atomic_size_t written, read;
    size_t size;
    float samples[];
};

size_t ring_bytes(size_t capacity)
{
    return sizeof(Ring) + capacity * sizeof(float);
}

Ring *ring_init(void *memory, size_t capacity)
{
    Ring *ring = memory;
    atomic_init(&ring->written, 0);
    atomic_init(&ring->read, 0);
    ring->size = capacity;
    return ring;
}

size_t ring_count(const Ring *ring)
{
    const size_t read = atomic_load_explicit(&ring->read, memory_order_acquire);
    return atomic_load_explicit(&ring->written, memory_order_acquire) - read;
}

size_t ring_space(const Ring *ring)
{
    return ring->size - ring_count(ring);
}

size_t ring_write(Ring *ring, const float *samples, size_t count)
{
    const size_t start = atomic_load_explicit(&ring->written, memory_order_relaxed);
    const size_t space = ring_space(ring), moved = count < space ? count : space;
    for (size_t i = 0; i < moved; i++)
        ring->samples[(start + i) & (ring->size - 1)] = samples ? samples[i] : 0;
    atomic_store_explicit(&ring->written, start + moved, memory_order_release);
    return moved;
}

size_t ring_read(Ring *ring, float *samples, size_t count)
{
    const size_t start = atomic_load_explicit(&ring->read, memory_order_relaxed);
    const size_t held = ring_count(ring), moved = count < held ? count : held;
    for (size_t i = 0; samples && i < moved; i++)
        samples[i] = ring->samples[(start + i) & (ring->size - 1)];
    atomic_store_explicit(&ring->read, start + moved, memory_order_release);
    return moved;
}

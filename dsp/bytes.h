/* Runs of bytes, and little-endian and big-endian integers of one to eight bytes at any address. */
#ifndef DSP_BYTES_H
#define DSP_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *bytes;
    size_t size;
} Bytes;

static inline uint64_t get_le(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static inline uint64_t get_be(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Each put_*() returns the address after the value. */
static inline uint8_t *put_le(uint8_t *bytes, uint64_t value, int size)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
    return bytes + size;
}

static inline uint8_t *put_be(uint8_t *bytes, uint64_t value, int size)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * (size - 1 - i));
    return bytes + size;
}

static inline uint8_t *put_bytes(uint8_t *bytes, const void *from, size_t size)
{
    memcpy(bytes, from, size);
    return bytes + size;
}

static inline uint8_t *put_float_le(uint8_t *bytes, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put_le(bytes, bits, sizeof bits);
}

/* Whether `text`, without its terminator, lies at `offset`. */
static inline bool bytes_match(Bytes held, size_t offset, const char *text)
{
    return held.size >= offset + strlen(text) &&
           memcmp(held.bytes + offset, text, strlen(text)) == 0;
}

/* memmem(), which Windows lacks. */
static inline const void *find_bytes(const void *bytes, size_t size, const void *wanted,
                                     size_t length)
{
#ifdef _WIN32
    for (size_t at = 0; at + length <= size; at++)
        if (memcmp((const char *)bytes + at, wanted, length) == 0)
            return (const char *)bytes + at;
    return NULL;
#else
    return memmem(bytes, size, wanted, length);
#endif
}

#endif

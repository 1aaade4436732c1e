/* KISS, the framing between a host and a TNC. It has no checksum and no flow control. */
#ifndef FORMATS_RADIO_KISS_H
#define FORMATS_RADIO_KISS_H

#include "src/base/input.h"

enum {
    KISS_FEND = 0xC0,
    KISS_FESC = 0xDB,
    KISS_MAX_DATA = 320, /* our largest packet, with a full path of digipeaters */
    KISS_MAX_FRAME = 2 * KISS_MAX_DATA + 4,
};

/* Returns the frame's size. */
size_t kiss_wrap(uint8_t frame[KISS_MAX_FRAME], Bytes data, int port);

/* Starts as zeros. */
typedef struct {
    uint8_t bytes[1 + KISS_MAX_DATA];
    size_t size; /* may exceed the buffer, in an oversized frame */
    bool escaped;
} KissReader;

/* Returns true if `byte` ends a data frame, of any port. `data` is valid until the next call. */
bool kiss_take(KissReader *reader, uint8_t byte, Bytes *data);

#endif

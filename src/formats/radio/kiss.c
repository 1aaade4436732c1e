#include "src/formats/radio/kiss.h"

enum { FESC = 0xDB, TFEND = 0xDC, TFESC = 0xDD, DATA_COMMAND = 0 };

size_t kiss_wrap(uint8_t frame[KISS_MAX_FRAME], Bytes data)
{
    size_t size = 0;
    frame[size++] = KISS_FEND;
    frame[size++] = DATA_COMMAND;
    for (size_t i = 0; i < data.size; i++) {
        const uint8_t byte = data.bytes[i];
        if (byte == KISS_FEND || byte == FESC)
            frame[size++] = FESC;
        frame[size++] = byte == KISS_FEND ? TFEND : byte == FESC ? TFESC : byte;
    }
    frame[size++] = KISS_FEND;
    return size;
}

static bool end_frame(KissReader *reader, Bytes *data)
{
    const size_t size = reader->size;
    reader->size = 0;
    if (size < 2 || size > sizeof reader->bytes || (reader->bytes[0] & 15) != DATA_COMMAND)
        return false;
    *data = (Bytes){reader->bytes + 1, size - 1};
    return true;
}

/* An invalid escape passes as data, for the packet's checksum to catch. */
bool kiss_take(KissReader *reader, uint8_t byte, Bytes *data)
{
    const bool escaped = reader->escaped;
    reader->escaped = byte == FESC;
    if (byte == KISS_FEND)
        return end_frame(reader, data);
    if (byte == FESC)
        return false;
    if (escaped)
        byte = byte == TFEND ? KISS_FEND : byte == TFESC ? FESC : byte;
    if (reader->size < sizeof reader->bytes)
        reader->bytes[reader->size] = byte;
    reader->size += reader->size <= sizeof reader->bytes;
    return false;
}

#include "src/formats/radio/kiss.h"

enum { TFEND = 0xDC, TFESC = 0xDD, DATA_COMMAND = 0 };

size_t kiss_wrap(uint8_t frame[KISS_MAX_FRAME], Bytes data, int port)
{
    size_t size = 0;
    frame[size++] = KISS_FEND;
    for (size_t i = 0; i <= data.size; i++) {
        const uint8_t byte = i == 0 ? port << 4 | DATA_COMMAND : data.bytes[i - 1];
        if (byte == KISS_FEND || byte == KISS_FESC)
            frame[size++] = KISS_FESC;
        frame[size++] = byte == KISS_FEND ? TFEND : byte == KISS_FESC ? TFESC : byte;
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
    reader->escaped = byte == KISS_FESC;
    if (byte == KISS_FEND)
        return end_frame(reader, data);
    if (byte == KISS_FESC)
        return false;
    if (escaped)
        byte = byte == TFEND ? KISS_FEND : byte == TFESC ? KISS_FESC : byte;
    if (reader->size < sizeof reader->bytes)
        reader->bytes[reader->size] = byte;
    reader->size += reader->size <= sizeof reader->bytes;
    return false;
}

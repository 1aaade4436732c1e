/* The format kiss: radio packets as a TNC takes and gives them. Each stream is a transmission. */
#ifndef FORMATS_RADIO_KISS_FILE_H
#define FORMATS_RADIO_KISS_FILE_H

#include "src/formats/coded/frame_sink.h"

/* Returns NULL on failure. On a serial line it sends no faster than the channel carries. */
FrameSink *kiss_writer_create(Output *output, const RadioSettings *settings);

int read_kiss(const CodeSource *source);
bool starts_with_kiss(Bytes start);
/* Whether the first packets follow soon, as in a capture that began inside one. */
bool holds_kiss(Bytes start);

#endif

/* The header of an AX.25 UI frame, addressed to SPCH. */
#ifndef FORMATS_RADIO_AX25_H
#define FORMATS_RADIO_AX25_H

#include "src/base/input.h"

enum { AX25_HEADER_SIZE = 16 };

/* As in "N0CALL-7", padded with zeros. It holds only capitals, digits, "-" and "?". */
typedef struct {
    char text[10];
} Callsign;

/* Takes any letter case. Returns false if `callsign` is not one. */
bool ax25_write_header(uint8_t header[AX25_HEADER_SIZE], const char *callsign);
/* Returns the header's size with any digipeaters, or 0 unless this is a UI frame to SPCH. */
size_t ax25_read_header(Callsign *source, Bytes frame);

#endif

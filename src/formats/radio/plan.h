/* Fits speech to a channel: the packets' length, their codebooks, and their parity. */
#ifndef FORMATS_RADIO_PLAN_H
#define FORMATS_RADIO_PLAN_H

#include "src/formats/radio/packet.h"

typedef struct {
    bool live;  /* somebody listens as it is made, so parity must come soon */
    bool exact; /* the codebooks must not be lowered, however long that takes on the air */
} Purpose;

typedef struct {
    PacketShape shape; /* if `varies`, with the most codebooks */
    bool varies;       /* each packet has as many as fit `code_bytes` */
    size_t code_bytes;
    int block, parity; /* the most packets in a block, and its parity in percent; 0 for none */
    double load;       /* the share of the air time that live speech takes */
} PacketPlan;

PacketPlan plan_packets(const RadioChannel *channel, int codebooks, Purpose purpose);

#endif

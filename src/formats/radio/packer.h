/* Frames to radio packets and their parity, by a plan. */
#ifndef FORMATS_RADIO_PACKER_H
#define FORMATS_RADIO_PACKER_H

#include "src/formats/radio/parity.h"
#include "src/formats/radio/plan.h"

/* Starts as zeros, but for the first five fields. */
typedef struct {
    const RadioChannel *channel;
    PacketPlan plan;
    int (*send)(void *context, const KissPacket *packet); /* a negative result is passed on */
    void *context;
    int transmission; /* -1 takes a number from the first codes, so that a file is reproducible */

    PacketCoder coder;
    RadioPacket packet;
    int codebooks; /* of the latest packet */
    uint8_t block;
    int count; /* of that block's packets so far */
    Shard shards[MAX_BLOCK];
} Packer;

void packer_release(Packer *packer);

/* A lost frame leaves a gap in the frame numbers, so that receivers conceal it. */
int packer_add(Packer *packer, const SpeechcodecFrame *frame);
/* Ends the transmission. Further frames begin the next. */
int packer_end(Packer *packer);

#endif

/*
 * Erasure coding across packets: a Reed-Solomon code with a Cauchy matrix. Any `count` packets of a
 * block and its parity give back the block's `count` packets.
 */
#ifndef FORMATS_RADIO_PARITY_H
#define FORMATS_RADIO_PARITY_H

#include "src/formats/radio/packet.h"

enum { MAX_BLOCK = 160, MAX_PARITY = 256 - MAX_BLOCK };
/* A parity packet has a block's number, its own index and the block's count, and then a shard. */
enum { PARITY_START = PACKET_START + 3, PARITY_GROWTH = PARITY_START + 1 };

/* A payload's size in one byte, the payload, and zeros. */
typedef struct {
    uint8_t bytes[1 + KISS_MAX_DATA];
} Shard;

void shard_set(Shard *shard, const Payload *payload);
/* Makes parity `index` from the first `size` bytes of a block's shards. */
void parity_make(uint8_t *parity, int index, Shard *block, int count, size_t size);
/* `shards` and `has` are the block's, and from MAX_BLOCK on its parity's. False if too few. */
bool parity_recover(Shard shards[256], bool has[256], int count, size_t size);

#endif

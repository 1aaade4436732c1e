#include "src/formats/radio/unpacker.h"

#include <string.h>

enum { BLOCK_AT = PACKET_START, INDEX_AT, COUNT_AT };

void unpacker_release(Unpacker *unpacker)
{
    packet_coder_release(&unpacker->coder);
}

static bool is_protected(const Payload *payload)
{
    return (payload->bytes[0] & FORM_BITS) == FORM_CODED && payload->size >= PROTECTED_START &&
           payload->size <= RADIO_MAX_SIZE && payload->bytes[RADIO_HEADER_SIZE] & PROTECTED_FLAG;
}

static bool is_parity(const Payload *payload)
{
    return payload->bytes[RADIO_HEADER_SIZE] == PARITY_BYTE;
}

static bool is_of_transmission(const Payload *first, const Payload *payload)
{
    return first->model == payload->model &&
           strcmp(first->source.text, payload->source.text) == 0 &&
           payload_transmission(first) == payload_transmission(payload);
}

static int pass_on(Unpacker *unpacker, const Payload *payload)
{
    RadioPacket packet;
    const bool good = packet_read(&packet, payload, &unpacker->coder);
    unpacker->ended = good && packet.last;
    return unpacker->take(unpacker->context, good ? &packet : NULL);
}

/* Parity of another message that passed for this block's gives noise, which lacks its place. */
static int pass_shard_on(Unpacker *unpacker, int index)
{
    const Shard *shard = &unpacker->shards[index];
    Payload payload = unpacker->first;
    payload.size = shard->bytes[0];
    memcpy(payload.bytes, shard->bytes + 1, sizeof payload.bytes);
    return is_protected(&payload) && is_of_transmission(&unpacker->first, &payload) &&
                   payload.bytes[BLOCK_AT] == unpacker->first.bytes[BLOCK_AT] &&
                   payload.bytes[INDEX_AT] == index
               ? pass_on(unpacker, &payload)
               : unpacker->take(unpacker->context, NULL);
}

static int release(Unpacker *unpacker, bool past_losses)
{
    for (int index = unpacker->next; index < MAX_BLOCK && (past_losses || unpacker->has[index]);
         index++) {
        if (!unpacker->has[index])
            continue;
        unpacker->next = index + 1;
        if (pass_shard_on(unpacker, index) < 0)
            return -1;
    }
    return 0;
}

int unpacker_flush(Unpacker *unpacker)
{
    return release(unpacker, true);
}

static void recover(Unpacker *unpacker, const Payload *parity)
{
    const int count = parity->bytes[COUNT_AT];
    int missing = 0;
    for (int index = unpacker->next; index < count; index++)
        missing += !unpacker->has[index];
    if (missing > 0 &&
        parity_recover(unpacker->shards, unpacker->has, count, parity->size - PARITY_START))
        unpacker->recovered += missing;
}

/* Returns the payload's slot, or -1 if it is damaged. */
static int shard_of(Shard *shard, const Payload *payload)
{
    const int index = payload->bytes[INDEX_AT];
    shard_set(shard, payload);
    if (!is_parity(payload))
        return index < MAX_BLOCK ? index : -1;
    if (payload->size <= PARITY_START || index >= MAX_PARITY ||
        payload->bytes[COUNT_AT] > MAX_BLOCK)
        return -1;
    *shard = (Shard){0};
    memcpy(shard->bytes, payload->bytes + PARITY_START, payload->size - PARITY_START);
    return MAX_BLOCK + index;
}

/* A message that is sent again has the same numbers, but by the same path and from its start. */
static bool begins_block(const Unpacker *unpacker, const Payload *payload, const Shard *shard,
                         int slot)
{
    const Payload *first = &unpacker->first;
    return !is_of_transmission(first, payload) ||
           payload->bytes[BLOCK_AT] != first->bytes[BLOCK_AT] ||
           (unpacker->has[slot] && memcmp(&unpacker->shards[slot], shard, sizeof *shard) != 0) ||
           (unpacker->ended && slot == 0 && payload->hops == first->hops);
}

static bool is_late_copy(const Payload *first, const Payload *payload)
{
    return is_of_transmission(first, payload) && payload->hops != first->hops &&
           (int8_t)(payload->bytes[BLOCK_AT] - first->bytes[BLOCK_AT]) < 0;
}

int unpacker_put(Unpacker *unpacker, const Payload *payload)
{
    if (!is_protected(payload))
        return unpacker_flush(unpacker) < 0 ? -1 : pass_on(unpacker, payload);
    Shard shard;
    const int slot = shard_of(&shard, payload);
    if (slot < 0)
        return unpacker->take(unpacker->context, NULL);
    const bool late = is_late_copy(&unpacker->first, payload);
    if (!late && begins_block(unpacker, payload, &shard, slot)) {
        if (unpacker_flush(unpacker) < 0)
            return -1;
        unpacker->first = *payload;
        unpacker->next = unpacker->ended = 0;
        memset(unpacker->has, 0, sizeof unpacker->has);
    }
    if (late || unpacker->has[slot]) {
        unpacker->repeated++;
        return 0;
    }
    unpacker->shards[slot] = shard;
    unpacker->has[slot] = true;
    if (is_parity(payload))
        recover(unpacker, payload);
    return release(unpacker, false);
}

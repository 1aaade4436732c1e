#include "src/formats/radio/packer.h"

#include <sys/param.h>
#include <zlib.h>

void packer_release(Packer *packer)
{
    packet_coder_release(&packer->coder);
}

static int send_payload(Packer *packer, const Payload *payload, bool follows)
{
    KissPacket framed;
    payload_wrap(&framed, payload, packer->channel);
    framed.follows = follows;
    return packer->send(packer->context, &framed);
}

static int send_parity(Packer *packer)
{
    const int count = packer->count, parities = (count * packer->plan.parity + 99) / 100;
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size = MAX(size, 1u + packer->shards[i].bytes[0]);
    Payload payload;
    packet_write_header(&payload, &(RadioPacket){packer->transmission, .shape.codebooks = 1},
                        packer->channel);
    payload.size = PARITY_START + size;
    int result = 0;
    for (int index = 0; index < parities && result >= 0; index++) {
        const uint8_t start[] = {PARITY_BYTE, packer->block, index, count};
        memcpy(payload.bytes + RADIO_HEADER_SIZE, start, sizeof start);
        parity_make(payload.bytes + PARITY_START, index, packer->shards, count, size);
        result = send_payload(packer, &payload, true);
    }
    packer->block++;
    packer->count = 0;
    return result;
}

/* Returns whether the codes fit the plan. */
static bool write_with(Packer *packer, Payload *payload, int codebooks)
{
    const uint8_t place[] = {packer->block, packer->count};
    packer->packet.shape.codebooks = packer->codebooks = codebooks;
    packet_write(payload, &packer->packet, packer->plan.block ? place : NULL, &packer->coder,
                 packer->channel);
    return payload->size <=
           (packer->plan.block ? PROTECTED_START : PACKET_START) + packer->plan.code_bytes;
}

/* Bisects, since each try runs the heads over the whole packet. The fewest always fit. */
static void write_fullest(Packer *packer, Payload *payload)
{
    const int most = packer->plan.shape.codebooks;
    int fits = packer->plan.varies
                   ? speechcodec_model_get(packer->channel->model, SPEECHCODEC_FEWEST_CODEBOOKS)
                   : most;
    for (int too_many = most + 1; too_many - fits > 1;) {
        const int middle = (fits + too_many) / 2;
        *(write_with(packer, payload, middle) ? &fits : &too_many) = middle;
    }
    write_with(packer, payload, fits);
}

static int flush(Packer *packer)
{
    RadioPacket *packet = &packer->packet;
    uLong hash = 0;
    for (int i = 0; packer->transmission < 0 && i < packet->shape.frames; i++)
        hash = crc32_z(hash, (const uint8_t *)packet->frames[i].codes, 2 * sizeof(uint16_t));
    if (packer->transmission < 0)
        packer->transmission = (int)(hash % RADIO_TRANSMISSIONS);
    packet->transmission = packer->transmission;
    packet->varies = packer->plan.varies;
    Payload payload;
    write_fullest(packer, &payload);
    packet->first_frame = (packet->first_frame + packet->shape.frames) % RADIO_FRAME_NUMBERS;
    packet->shape.frames = 0;
    const int result = send_payload(packer, &payload, false);
    if (result < 0 || !packer->plan.block)
        return result;
    shard_set(&packer->shards[packer->count++], &payload);
    return packer->count == packer->plan.block || packet->last ? send_parity(packer) : 0;
}

int packer_add(Packer *packer, const SpeechcodecFrame *frame)
{
    RadioPacket *packet = &packer->packet;
    if (frame->codebooks) {
        packet->frames[packet->shape.frames++] = *frame;
        return packet->shape.frames == packer->plan.shape.frames ? flush(packer) : 0;
    }
    const int result = packet->shape.frames > 0 ? flush(packer) : 0;
    packet->first_frame = (packet->first_frame + 1) % RADIO_FRAME_NUMBERS;
    return result;
}

int packer_end(Packer *packer)
{
    packer->packet.last = true;
    const int result = flush(packer);
    packer->packet = (RadioPacket){0};
    packer->transmission = (packer->transmission + 1) % RADIO_TRANSMISSIONS;
    packer->block = 0;
    return result;
}

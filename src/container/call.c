#include "src/container/call.h"

enum { RTP_VERSION = 0x80, RTP_MARKER = 0x80, PAYLOAD_TYPE = 96, VERSION_AT = 12 };
enum { BUNDLED_SHIFT = 12, BODY_HEADER = MODEL_ID_SIZE + 4 };

bool is_call_packet(Bytes packet)
{
    return packet.size >= CALL_HEADER && packet.bytes[0] == RTP_VERSION &&
           (packet.bytes[1] & ~RTP_MARKER) == PAYLOAD_TYPE;
}

size_t call_put(uint8_t bytes[CALL_MAX_SIZE], const CallPacket *packet)
{
    unsigned flags = packet->frame_count
                         ? 0
                         : packet->wants_answer | packet->hosts_room << 1 | packet->refusal << 2;
    for (int i = 0; i < packet->frame_count; i++)
        flags |= (unsigned)packet->quiet[i] << i;
    uint8_t *at =
        put_be(bytes, RTP_VERSION << 8 | (packet->marker ? RTP_MARKER : 0) | PAYLOAD_TYPE, 2);
    at = put_be(put_be(put_be(at, packet->sequence, 2), packet->timestamp, 4), packet->source, 4);
    at = put_bytes(put_be(at, CALL_VERSION << 8, 2), packet->model_id, MODEL_ID_SIZE);
    at = put_be(put_be(at, packet->codebooks, 1), packet->redundancy << 4 | packet->frame_count, 1);
    at = put_be(at, flags | (unsigned)packet->bundled << BUNDLED_SHIFT, 2);
    for (int i = 0; i < packet->frame_count; i++)
        at += pack_codes(at, packet->codes[i], packet->codebooks);
    if (packet->frame_count == 0)
        at = put_bytes(put_bytes(at, &packet->challenge, CHALLENGE_SIZE), &packet->echo,
                       CHALLENGE_SIZE);
    return at - bytes;
}

static bool is_possible(const CallPacket *packet, size_t payload)
{
    const int count = packet->frame_count, frame_size = (10 * packet->codebooks + 7) / 8;
    return packet->codebooks >= 1 && packet->codebooks <= SPCH_MAX_CODEBOOKS &&
           count <= MAX_PACKET_FRAMES && packet->redundancy <= MAX_REDUNDANCY &&
           packet->bundled <= packet->redundancy &&
           payload == (size_t)(count ? count * frame_size : 2 * CHALLENGE_SIZE);
}

bool call_get(CallPacket *packet, Bytes bytes)
{
    if (!is_call_packet(bytes) || bytes.size < CALL_HEADER + BODY_HEADER ||
        get_be(bytes.bytes + VERSION_AT, 2) != CALL_VERSION << 8)
        return false;
    const uint8_t *body = bytes.bytes + CALL_HEADER, *at = body + BODY_HEADER;
    const unsigned flags = get_be(body + MODEL_ID_SIZE + 2, 2);
    *packet = (CallPacket){.marker = bytes.bytes[1] & RTP_MARKER,
                           .sequence = get_be(bytes.bytes + 2, 2),
                           .timestamp = get_be(bytes.bytes + 4, 4),
                           .source = get_be(bytes.bytes + 8, 4),
                           .codebooks = body[MODEL_ID_SIZE],
                           .redundancy = body[MODEL_ID_SIZE + 1] >> 4,
                           .frame_count = body[MODEL_ID_SIZE + 1] & 15,
                           .bundled = (int)(flags >> BUNDLED_SHIFT)};
    memcpy(packet->model_id, body, MODEL_ID_SIZE);
    if (!is_possible(packet, bytes.size - CALL_HEADER - BODY_HEADER))
        return false;
    for (int i = 0; i < packet->frame_count; i++) {
        packet->quiet[i] = flags >> i & 1;
        at += unpack_codes(packet->codes[i], at, packet->codebooks);
    }
    if (packet->frame_count == 0) {
        packet->wants_answer = flags & 1;
        packet->hosts_room = flags & 2;
        packet->refusal = (flags >> 2) % REFUSALS;
        memcpy(&packet->challenge, at, CHALLENGE_SIZE);
        memcpy(&packet->echo, at + CHALLENGE_SIZE, CHALLENGE_SIZE);
    }
    return true;
}

#include "src/live/link/wire.h"

#include <sodium.h>
#include <string.h>

#include "dsp/bytes.h"

enum {
    RTP_VERSION = 0x80,
    RTP_MARKER = 0x80,
    PAYLOAD_TYPE = 96,
    SSRC_AT = 8,
    SSRC_SIZE = 4,
    VERSION_AT = 12,
    FLAGS_AT = 13,
    SEALED = 1,
    PLAIN_HEADER = 14,
    COUNTER_AT = PLAIN_HEADER + SESSION_SIZE - SSRC_SIZE,
    SEALED_HEADER = COUNTER_AT + 4,
    TAG_SIZE = crypto_aead_xchacha20poly1305_ietf_ABYTES,
    BUNDLED_SHIFT = 12, /* in the body's flags */
    BODY_HEADER = MODEL_ID_SIZE + 4,
};

typedef struct {
    uint8_t bytes[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
} Nonce;

/* The nonce is the random session id and the counter, so it is unique without stored state. */
static Nonce nonce_of(const Message *message)
{
    Nonce nonce = {0};
    put_be(mempcpy(nonce.bytes, message->session.bytes, SESSION_SIZE), message->counter, 6);
    return nonce;
}

static size_t write_body(uint8_t *body, const Message *message)
{
    unsigned flags = message->frame_count ? 0 : message->wants_answer;
    for (int i = 0; i < message->frame_count; i++)
        flags |= (unsigned)is_quiet(&message->frames[i]) << i;
    flags |= (unsigned)message->bundled << BUNDLED_SHIFT;
    uint8_t *at = mempcpy(body, message->model_id, MODEL_ID_SIZE);
    at = put_be(at, message->codebooks, 1);
    at = put_be(at, message->redundancy << 4 | message->frame_count, 1);
    at = put_be(at, flags, 2);
    for (int i = 0; i < message->frame_count; i++)
        at += speechcodec_pack(at, message->frames[i].codes, message->codebooks);
    if (message->frame_count == 0)
        at = mempcpy(mempcpy(at, &message->challenge, CHALLENGE_SIZE), &message->echo,
                     CHALLENGE_SIZE);
    return at - body;
}

size_t wire_write(uint8_t packet[WIRE_MAX_SIZE], const Message *message, const uint8_t *key)
{
    uint8_t *at =
        put_be(packet, RTP_VERSION << 8 | (message->marker ? RTP_MARKER : 0) | PAYLOAD_TYPE, 2);
    at = put_be(put_be(at, message->counter, 2), message->timestamp, 4);
    at = put_be(mempcpy(at, message->session.bytes, SSRC_SIZE),
                WIRE_VERSION << 8 | (key ? SEALED : 0), 2);
    if (!key)
        return PLAIN_HEADER + write_body(at, message);
    at = put_be(mempcpy(at, message->session.bytes + SSRC_SIZE, SESSION_SIZE - SSRC_SIZE),
                message->counter >> 16, 4);
    const size_t size = write_body(at, message);
    crypto_aead_xchacha20poly1305_ietf_encrypt(at, NULL, at, size, packet, SEALED_HEADER, NULL,
                                               nonce_of(message).bytes, key);
    return SEALED_HEADER + size + TAG_SIZE;
}

static WireStatus read_body(Message *message, const uint8_t *body, size_t size)
{
    if (size < BODY_HEADER)
        return WIRE_MALFORMED;
    memcpy(message->model_id, body, MODEL_ID_SIZE);
    const int codebooks = message->codebooks = body[MODEL_ID_SIZE],
              count = message->frame_count = body[MODEL_ID_SIZE + 1] & 15;
    const unsigned flags = get_be(body + MODEL_ID_SIZE + 2, 2);
    message->redundancy = body[MODEL_ID_SIZE + 1] >> 4;
    message->bundled = (int)(flags >> BUNDLED_SHIFT);
    if (codebooks < 1 || codebooks > SPEECHCODEC_MAX_CODEBOOKS || count > MAX_PACKET_FRAMES ||
        message->redundancy > MAX_REDUNDANCY || message->bundled > message->redundancy ||
        size - BODY_HEADER !=
            (size_t)(count ? count * SPEECHCODEC_PACKET_SIZE(codebooks) : 2 * CHALLENGE_SIZE))
        return WIRE_MALFORMED;
    const uint8_t *at = body + BODY_HEADER;
    for (int i = 0; i < count; i++) {
        message->frames[i] =
            (SpeechcodecFrame){.codebooks = codebooks, .activity = flags >> i & 1 ? 0 : 1};
        at += speechcodec_unpack(message->frames[i].codes, at, codebooks);
    }
    if (count == 0) {
        message->wants_answer = flags & 1;
        memcpy(&message->challenge, at, CHALLENGE_SIZE);
        memcpy(&message->echo, at + CHALLENGE_SIZE, CHALLENGE_SIZE);
    }
    return WIRE_GOOD;
}

static WireStatus read_sealed(Message *message, const uint8_t *packet, size_t size,
                              const uint8_t *key)
{
    if (size < SEALED_HEADER + TAG_SIZE)
        return WIRE_MALFORMED;
    memcpy(message->session.bytes + SSRC_SIZE, packet + PLAIN_HEADER, SESSION_SIZE - SSRC_SIZE);
    message->counter |= get_be(packet + COUNTER_AT, 4) << 16;
    uint8_t body[WIRE_MAX_SIZE];
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(body, NULL, NULL, packet + SEALED_HEADER,
                                                   size - SEALED_HEADER, packet, SEALED_HEADER,
                                                   nonce_of(message).bytes, key) != 0)
        return WIRE_FORGED;
    return read_body(message, body, size - SEALED_HEADER - TAG_SIZE);
}

WireStatus wire_read(Message *message, const uint8_t *packet, size_t size, const uint8_t *key)
{
    if (size < PLAIN_HEADER || packet[0] != RTP_VERSION ||
        (packet[1] & ~RTP_MARKER) != PAYLOAD_TYPE)
        return WIRE_MALFORMED;
    if (packet[VERSION_AT] != WIRE_VERSION)
        return WIRE_OTHER_VERSION;
    if (size > WIRE_MAX_SIZE || packet[FLAGS_AT] > SEALED)
        return WIRE_MALFORMED;
    if ((packet[FLAGS_AT] == SEALED) != (key != NULL))
        return key ? WIRE_NOT_SEALED : WIRE_SEALED;
    *message = (Message){.counter = get_be(packet + 2, 2),
                         .timestamp = get_be(packet + 4, 4),
                         .marker = packet[1] & RTP_MARKER};
    memcpy(message->session.bytes, packet + SSRC_AT, SSRC_SIZE);
    return key ? read_sealed(message, packet, size, key)
               : read_body(message, packet + PLAIN_HEADER, size - PLAIN_HEADER);
}

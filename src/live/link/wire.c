#include "src/live/link/wire.h"

#include <sodium.h>
#include <string.h>

#include "dsp/bytes.h"

enum {
    SSRC_AT = 8,
    SSRC_SIZE = 4,
    SEALED = 1,
    COUNTER_AT = CALL_HEADER + SESSION_SIZE - SSRC_SIZE,
    SEALED_HEADER = COUNTER_AT + 4,
    TAG_SIZE = crypto_aead_xchacha20poly1305_ietf_ABYTES,
};

typedef struct {
    uint8_t bytes[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
} Nonce;

/* The nonce is the random session id and the counter, so it is unique without stored state. */
static Nonce nonce_of(const SessionId *session, uint64_t counter)
{
    Nonce nonce = {0};
    put_be(mempcpy(nonce.bytes, session->bytes, SESSION_SIZE), counter, 6);
    return nonce;
}

size_t wire_write(uint8_t packet[WIRE_MAX_SIZE], const Message *message, const uint8_t *key)
{
    CallPacket call = message->call;
    call.source = get_be(message->session.bytes, SSRC_SIZE);
    call.sequence = (uint16_t)message->counter;
    const size_t size = call_put(packet, &call) - CALL_HEADER;
    if (!key)
        return CALL_HEADER + size;
    uint8_t *body = memmove(packet + SEALED_HEADER, packet + CALL_HEADER, size);
    packet[CALL_SEALED_AT] = SEALED;
    memcpy(packet + CALL_HEADER, message->session.bytes + SSRC_SIZE, SESSION_SIZE - SSRC_SIZE);
    put_be(packet + COUNTER_AT, message->counter >> 16, 4);
    crypto_aead_xchacha20poly1305_ietf_encrypt(body, NULL, body, size, packet, SEALED_HEADER, NULL,
                                               nonce_of(&message->session, message->counter).bytes,
                                               key);
    return SEALED_HEADER + size + TAG_SIZE;
}

static WireStatus read_sealed(Message *message, const uint8_t *packet, size_t size,
                              const uint8_t *key)
{
    if (size < SEALED_HEADER + TAG_SIZE)
        return WIRE_MALFORMED;
    memcpy(message->session.bytes + SSRC_SIZE, packet + CALL_HEADER, SESSION_SIZE - SSRC_SIZE);
    message->counter |= get_be(packet + COUNTER_AT, 4) << 16;
    uint8_t plain[WIRE_MAX_SIZE] = {0};
    memcpy(plain, packet, CALL_SEALED_AT);
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(
            plain + CALL_HEADER, NULL, NULL, packet + SEALED_HEADER, size - SEALED_HEADER, packet,
            SEALED_HEADER, nonce_of(&message->session, message->counter).bytes, key) != 0)
        return WIRE_FORGED;
    return call_get(&message->call, (Bytes){plain, CALL_HEADER + size - SEALED_HEADER - TAG_SIZE})
               ? WIRE_GOOD
               : WIRE_MALFORMED;
}

WireStatus wire_read(Message *message, const uint8_t *packet, size_t size, const uint8_t *key)
{
    if (!is_call_packet((Bytes){packet, size}))
        return WIRE_MALFORMED;
    if (packet[CALL_SEALED_AT - 1] != CALL_VERSION)
        return WIRE_OTHER_VERSION;
    if (size > WIRE_MAX_SIZE || packet[CALL_SEALED_AT] > SEALED)
        return WIRE_MALFORMED;
    if ((packet[CALL_SEALED_AT] == SEALED) != (key != NULL))
        return key ? WIRE_NOT_SEALED : WIRE_SEALED;
    *message = (Message){.counter = get_be(packet + 2, 2)};
    memcpy(message->session.bytes, packet + SSRC_AT, SSRC_SIZE);
    if (key)
        return read_sealed(message, packet, size, key);
    return call_get(&message->call, (Bytes){packet, size}) ? WIRE_GOOD : WIRE_MALFORMED;
}

enum { BRIEF_MARK = 0xC0, BRIEF_HEADER = 3 };

_Static_assert(BRIEF_HEADER + BRIEF_MAX_BODY + TAG_SIZE == WIRE_MAX_SIZE, "a brief must fit");

bool is_brief(Bytes packet)
{
    return packet.size >= BRIEF_HEADER && packet.bytes[0] >= BRIEF_MARK;
}

size_t wire_write_brief(uint8_t packet[WIRE_MAX_SIZE], const Brief *brief, const SessionId *session,
                        const uint8_t *key)
{
    uint8_t *body = put_be(put_be(packet, BRIEF_MARK | brief->topic, 1), brief->counter, 2);
    memcpy(body, brief->body, brief->size);
    if (key)
        crypto_aead_xchacha20poly1305_ietf_encrypt(body, NULL, body, brief->size, packet,
                                                   BRIEF_HEADER, NULL,
                                                   nonce_of(session, brief->counter).bytes, key);
    return BRIEF_HEADER + brief->size + (key ? TAG_SIZE : 0);
}

bool wire_read_brief(Brief *brief, Bytes packet, const SessionId *session, int64_t newest,
                     const uint8_t *key)
{
    brief->size = packet.size - BRIEF_HEADER - (key ? TAG_SIZE : 0);
    if (!is_brief(packet) || brief->size > BRIEF_MAX_BODY)
        return false;
    brief->topic = packet.bytes[0] % BRIEF_TOPICS;
    brief->counter = newest + (int16_t)(get_be(packet.bytes + 1, 2) - newest);
    memcpy(brief->body, packet.bytes + BRIEF_HEADER, brief->size);
    return !key ||
           crypto_aead_xchacha20poly1305_ietf_decrypt(
               brief->body, NULL, NULL, packet.bytes + BRIEF_HEADER, brief->size + TAG_SIZE,
               packet.bytes, BRIEF_HEADER, nonce_of(session, brief->counter).bytes, key) == 0;
}

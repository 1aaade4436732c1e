#include "src/formats/radio/payload.h"

#include <sodium.h>
#include <string.h>
#include <zlib.h>

#include "dsp/bytes.h"

/* All that the checksum of a plain packet covers. */
enum { PLAIN_HEADER_SIZE = RADIO_HEADER_SIZE + 1 };

/* The associated data, which the CRC or the AEAD tag also covers. The model's id is not sent. */
typedef struct {
    uint8_t model[SPEECHCODEC_HASH_SIZE];
    Callsign source;
    uint8_t header[RADIO_HEADER_SIZE];
} Context;

typedef struct {
    uint8_t bytes[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
} Nonce;

static Context context_of(const SpeechcodecModel *model, Callsign source, const uint8_t *header)
{
    Context context = {.source = source};
    memcpy(context.model, speechcodec_model_hash(model), sizeof context.model);
    memcpy(context.header, header, sizeof context.header);
    return context;
}

static uint32_t checksum(const SpeechcodecModel *model, Callsign source, Bytes payload)
{
    const Context context = context_of(model, source, payload.bytes);
    const bool plain =
        (payload.bytes[0] & FORM_BITS) == FORM_PLAIN && payload.size > PLAIN_HEADER_SIZE;
    const uLong start = crc32_z(0, (const uint8_t *)&context, sizeof context);
    return crc32_z(start, payload.bytes + RADIO_HEADER_SIZE,
                   (plain ? PLAIN_HEADER_SIZE : payload.size) - RADIO_HEADER_SIZE) &
           0xFFFFFF;
}

/* The nonce is the header and the random bytes after it. */
static Nonce nonce_of(const uint8_t *header)
{
    Nonce nonce = {0};
    memcpy(nonce.bytes, header, RADIO_HEADER_SIZE + RADIO_NONCE_SIZE);
    return nonce;
}

size_t envelope_size(const RadioChannel *channel)
{
    return (*channel->callsign.text ? AX25_HEADER_SIZE : 0) +
           (channel->keyed ? RADIO_NONCE_SIZE + RADIO_TAG_SIZE : RADIO_CHECKSUM_SIZE);
}

uint32_t payload_fingerprint(const Payload *payload, Callsign source)
{
    return crc32_z(crc32_z(0, (uint8_t *)&source, sizeof source), payload->bytes, payload->size);
}

static void seal(uint8_t *header, const Payload *payload, const RadioChannel *channel)
{
    const Context context = context_of(channel->model, channel->callsign, header);
    randombytes_buf(header + RADIO_HEADER_SIZE, RADIO_NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(
        header + RADIO_HEADER_SIZE + RADIO_NONCE_SIZE, NULL, payload->bytes + RADIO_HEADER_SIZE,
        payload->size - RADIO_HEADER_SIZE, (const uint8_t *)&context, sizeof context, NULL,
        nonce_of(header).bytes, channel->key);
}

void payload_wrap(KissPacket *framed, const Payload *payload, const RadioChannel *channel)
{
    uint8_t bytes[KISS_MAX_DATA];
    uint8_t *header =
        *channel->callsign.text ? mempcpy(bytes, channel->ax25, AX25_HEADER_SIZE) : bytes;
    uint8_t *end = mempcpy(header, payload->bytes, payload->size);
    if (channel->keyed)
        seal(header, payload, channel);
    else
        put_le(end, checksum(channel->model, channel->callsign, (Bytes){header, payload->size}),
               RADIO_CHECKSUM_SIZE);
    const Bytes data = {bytes, payload->size + envelope_size(channel)};
    *framed = (KissPacket){.air_seconds = channel_air_seconds(channel, data.size),
                           .fingerprint = payload_fingerprint(payload, channel->callsign)};
    framed->size = kiss_wrap(framed->bytes, data, channel->port);
}

static RadioStatus check_sum(Payload *payload, Bytes data, const RadioChannel *channel)
{
    payload->size = data.size - RADIO_CHECKSUM_SIZE;
    memcpy(payload->bytes, data.bytes, payload->size);
    if (checksum(payload->model, payload->source, (Bytes){data.bytes, payload->size}) !=
        get_le(data.bytes + payload->size, RADIO_CHECKSUM_SIZE))
        return RADIO_DAMAGED;
    return channel->keyed ? RADIO_NOT_SEALED : RADIO_GOOD;
}

static RadioStatus unseal(Payload *payload, Bytes data, const RadioChannel *channel)
{
    enum { CONTENT_AT = RADIO_HEADER_SIZE + RADIO_NONCE_SIZE };
    if (data.size < CONTENT_AT + RADIO_TAG_SIZE)
        return RADIO_DAMAGED;
    if (!channel->keyed)
        return RADIO_SEALED;
    const Context context = context_of(payload->model, payload->source, data.bytes);
    payload->size = data.size - RADIO_NONCE_SIZE - RADIO_TAG_SIZE;
    return crypto_aead_xchacha20poly1305_ietf_decrypt(
               mempcpy(payload->bytes, data.bytes, RADIO_HEADER_SIZE), NULL, NULL,
               data.bytes + CONTENT_AT, data.size - CONTENT_AT, (const uint8_t *)&context,
               sizeof context, nonce_of(data.bytes).bytes, channel->key) == 0
               ? RADIO_GOOD
               : RADIO_FORGED;
}

/* Finds the sender's model by trial: only its id gives the right CRC or AEAD tag. */
static RadioStatus try_models(Payload *payload, Bytes data, const RadioChannel *channel)
{
    if (data.bytes[0] < RADIO_MARKER)
        return *payload->source.text ? RADIO_DAMAGED : RADIO_FOREIGN;
    if (!(data.bytes[0] & FORM_BITS))
        return RADIO_OTHER_VERSION;
    const bool sealed = get_le(data.bytes + 1, 2) & RADIO_SEALED_FLAG;
    payload->model = channel->model;
    for (int next = 0;; next++) {
        const RadioStatus status = (sealed ? unseal : check_sum)(payload, data, channel);
        if ((status != RADIO_DAMAGED && status != RADIO_FORGED) ||
            !(payload->model = speechcodec_model_builtin(channel->model, next)))
            return status;
    }
}

/* Corrects one wrong bit in a plain packet's header or checksum, by trying each. */
static bool mend_plain(Payload *payload, Bytes data, const RadioChannel *channel)
{
    enum { PLAIN = RADIO_MARKER | FORM_PLAIN, CHECKED = PLAIN_HEADER_SIZE + RADIO_CHECKSUM_SIZE };
    uint8_t bytes[KISS_MAX_DATA];
    memcpy(bytes, data.bytes, data.size);
    for (size_t bit = 0; data.size > CHECKED && bit < 8 * (size_t)CHECKED; bit++) {
        uint8_t *byte = bytes + bit / 8 + (bit / 8 < PLAIN_HEADER_SIZE ? 0 : data.size - CHECKED);
        *byte ^= 1 << bit % 8;
        if (bytes[0] >= PLAIN &&
            try_models(payload, (Bytes){bytes, data.size}, channel) == RADIO_GOOD)
            return true;
        *byte ^= 1 << bit % 8;
    }
    return false;
}

RadioStatus payload_open(Payload *payload, Bytes data, const RadioChannel *channel)
{
    payload->source = (Callsign){""};
    payload->hops = 0;
    const size_t skipped = ax25_read_header(&payload->source, &payload->hops, data);
    const Bytes rest = {data.bytes + skipped, data.size - skipped};
    if (rest.size < RADIO_HEADER_SIZE + RADIO_CHECKSUM_SIZE)
        return skipped ? RADIO_DAMAGED : RADIO_FOREIGN;
    const RadioStatus status = try_models(payload, rest, channel);
    return status != RADIO_GOOD && !channel->keyed && mend_plain(payload, rest, channel)
               ? RADIO_GOOD
               : status;
}

const char *packet_refusal(RadioStatus status)
{
    static const char *const refusals[] = {
        [RADIO_FOREIGN] = "it is not a speechd packet",
        [RADIO_DAMAGED] = "it is damaged, or was coded with another model",
        [RADIO_OTHER_VERSION] = "it is damaged, or is of a later version of the radio format",
        [RADIO_SEALED] = "it is encrypted, and radio.key_file is not set",
        [RADIO_NOT_SEALED] = "it is not encrypted, and radio.key_file is set",
        [RADIO_FORGED] = "it is damaged, or was made with another key or model",
    };
    return refusals[status];
}

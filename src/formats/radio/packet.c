#include "src/formats/radio/packet.h"

#include <sodium.h>
#include <string.h>
#include <zlib.h>

#include "src/container/spch.h"

enum {
    /* The first byte. No AX.25 address starts with both marker bits, so bare packets stand out. */
    MARKER = 0xC0,
    VERSION_MASK = 0x30,
    VERSION_1 = 0x10,
    CODEBOOKS_MASK = 0x0F,
    /* Flags in the next two bytes, above the transmission's number and the frame's. */
    SEALED = 0x4000,
    LAST = 0x8000,
};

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

static uint32_t checksum(const Context *context, const uint8_t *codes, size_t size)
{
    const uLong start = crc32_z(0, (const uint8_t *)context, sizeof *context);
    return crc32_z(start, codes, size) & 0xFFFFFF;
}

/* The nonce is the header and the random bytes after it. */
static Nonce nonce_of(const uint8_t *header)
{
    Nonce nonce = {0};
    memcpy(nonce.bytes, header, RADIO_HEADER_SIZE + RADIO_NONCE_SIZE);
    return nonce;
}

/* Frames follow each other without padding, which at 6 codebooks would cost 7% more air time. */
static size_t pack_frames(uint8_t *bytes, const RadioPacket *packet)
{
    return pack_codes(bytes, packet->codes, packet->shape.frames * packet->shape.codebooks);
}

/* Returns the address after the payload. */
static uint8_t *write_payload(uint8_t *header, const RadioPacket *packet,
                              const RadioChannel *channel)
{
    header[0] = (uint8_t)(MARKER | VERSION_1 | (packet->shape.codebooks - 1));
    uint8_t *at = put_le(header + 1,
                         (packet->last ? LAST : 0) | (channel->keyed ? SEALED : 0) |
                             (packet->transmission * RADIO_FRAME_NUMBERS + packet->first_frame),
                         2);
    const Context context = context_of(channel->model, channel->callsign, header);
    if (!channel->keyed) {
        const size_t size = pack_frames(at, packet);
        return put_le(at + size, checksum(&context, at, size), RADIO_CHECKSUM_SIZE);
    }
    randombytes_buf(at, RADIO_NONCE_SIZE);
    at += RADIO_NONCE_SIZE;
    const size_t size = pack_frames(at, packet);
    crypto_aead_xchacha20poly1305_ietf_encrypt(at, NULL, at, size, (const uint8_t *)&context,
                                               sizeof context, NULL, nonce_of(header).bytes,
                                               channel->key);
    return at + size + RADIO_TAG_SIZE;
}

/* A packet's fingerprint is its CRC, or the end of its AEAD tag. */
static uint32_t fingerprint_of(Bytes data)
{
    return get_le(data.bytes + data.size - RADIO_CHECKSUM_SIZE, RADIO_CHECKSUM_SIZE);
}

int packet_add_frame(RadioPacket *packet, const uint16_t *codes)
{
    const int codebooks = packet->shape.codebooks;
    memcpy(packet->codes + packet->shape.frames * codebooks, codes, codebooks * sizeof *codes);
    return ++packet->shape.frames;
}

SpeechcodecFrame packet_frame(const RadioPacket *packet, int index)
{
    SpeechcodecFrame frame = {.codebooks = packet->shape.codebooks, .activity = -1};
    memcpy(frame.codes, packet->codes + index * frame.codebooks,
           frame.codebooks * sizeof *frame.codes);
    return frame;
}

void packet_flush(RadioPacket *packet, KissPacket *framed, const RadioChannel *channel)
{
    uint8_t bytes[RADIO_MAX_SIZE];
    uint8_t *payload =
        *channel->callsign.text ? mempcpy(bytes, channel->ax25, AX25_HEADER_SIZE) : bytes;
    const Bytes data = {bytes, write_payload(payload, packet, channel) - bytes};
    framed->size = kiss_wrap(framed->bytes, data);
    framed->air_seconds = channel_air_seconds(channel, data.size);
    framed->fingerprint = fingerprint_of(data);
    packet->first_frame = (packet->first_frame + packet->shape.frames) % RADIO_FRAME_NUMBERS;
    packet->shape.frames = 0;
}

/* The number of frames follows from the size. */
static RadioStatus read_codes(RadioPacket *packet, const uint8_t *header, Bytes codes)
{
    const int codebooks = (header[0] & CODEBOOKS_MASK) + 1, word = (int)get_le(header + 1, 2);
    packet->shape =
        (PacketShape){codebooks, (int)(8 * codes.size) / (SPEECHCODEC_CODE_BITS * codebooks)};
    packet->first_frame = word % RADIO_FRAME_NUMBERS;
    packet->transmission = word / RADIO_FRAME_NUMBERS % RADIO_TRANSMISSIONS;
    packet->last = word & LAST;
    if (codebooks < speechcodec_model_get(packet->model, SPEECHCODEC_FEWEST_CODEBOOKS) ||
        packet->shape.frames > RADIO_MAX_FRAMES || (packet->shape.frames == 0 && !packet->last) ||
        shape_code_bytes(packet->shape) != codes.size)
        return RADIO_DAMAGED;
    unpack_codes(packet->codes, codes.bytes, packet->shape.frames * codebooks);
    return RADIO_GOOD;
}

static RadioStatus read_plain(RadioPacket *packet, Bytes payload, const RadioChannel *channel)
{
    const Context context = context_of(packet->model, packet->source, payload.bytes);
    const Bytes codes = {payload.bytes + RADIO_HEADER_SIZE,
                         payload.size - RADIO_HEADER_SIZE - RADIO_CHECKSUM_SIZE};
    if (checksum(&context, codes.bytes, codes.size) != packet->fingerprint)
        return RADIO_DAMAGED;
    return channel->keyed ? RADIO_NOT_SEALED : read_codes(packet, payload.bytes, codes);
}

static RadioStatus read_sealed(RadioPacket *packet, Bytes payload, const RadioChannel *channel)
{
    enum { CODES_AT = RADIO_HEADER_SIZE + RADIO_NONCE_SIZE };
    if (payload.size < CODES_AT + RADIO_TAG_SIZE)
        return RADIO_DAMAGED;
    if (!channel->keyed)
        return RADIO_SEALED;
    const Context context = context_of(packet->model, packet->source, payload.bytes);
    uint8_t codes[KISS_MAX_DATA];
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(
            codes, NULL, NULL, payload.bytes + CODES_AT, payload.size - CODES_AT,
            (const uint8_t *)&context, sizeof context, nonce_of(payload.bytes).bytes,
            channel->key) != 0)
        return RADIO_FORGED;
    return read_codes(packet, payload.bytes,
                      (Bytes){codes, payload.size - CODES_AT - RADIO_TAG_SIZE});
}

/* Finds the sender's model by trial: only its id gives the right CRC or AEAD tag. */
static RadioStatus try_models(RadioPacket *packet, Bytes payload, const RadioChannel *channel)
{
    const bool sealed = get_le(payload.bytes + 1, 2) & SEALED;
    packet->model = channel->model;
    for (int next = 0;; next++) {
        const RadioStatus status = (sealed ? read_sealed : read_plain)(packet, payload, channel);
        if ((status != RADIO_DAMAGED && status != RADIO_FORGED) ||
            !(packet->model = speechcodec_model_builtin(channel->model, next)))
            return status;
    }
}

RadioStatus packet_read(RadioPacket *packet, Bytes data, const RadioChannel *channel)
{
    packet->source = (Callsign){""};
    const size_t skipped = ax25_read_header(&packet->source, data);
    const Bytes payload = {data.bytes + skipped, data.size - skipped};
    if (payload.size < RADIO_HEADER_SIZE + RADIO_CHECKSUM_SIZE ||
        (payload.bytes[0] & MARKER) != MARKER)
        return skipped ? RADIO_DAMAGED : RADIO_FOREIGN;
    if ((payload.bytes[0] & VERSION_MASK) != VERSION_1)
        return RADIO_OTHER_VERSION;
    packet->fingerprint = fingerprint_of(payload);
    return try_models(packet, payload, channel);
}

const char *packet_refusal(RadioStatus status)
{
    static const char *const refusals[] = {
        [RADIO_FOREIGN] = "it is not a speechd packet",
        [RADIO_DAMAGED] = "it is damaged, or was coded with another model",
        [RADIO_OTHER_VERSION] = "it is damaged, or is not of version 1 of the radio format",
        [RADIO_SEALED] = "it is encrypted, and radio.key_file is not set",
        [RADIO_NOT_SEALED] = "it is not encrypted, and radio.key_file is set",
        [RADIO_FORGED] = "it is damaged, or was made with another key or model",
    };
    return refusals[status];
}

/* The duplicate window: a digipeater repeats within seconds. Older numbers start a transmission. */
enum { REPEAT_FRAMES = 128 };

Placement sequence_place(const RadioSequence *sequence, const RadioPacket *packet)
{
    const Placement start = {PACKET_STARTS, packet->first_frame};
    if (packet->transmission != sequence->transmission || packet->model != sequence->model ||
        packet->shape.codebooks != sequence->codebooks ||
        strcmp(packet->source.text, sequence->source.text) != 0)
        return start;
    const int ahead =
        (packet->first_frame - sequence->next_frame + RADIO_FRAME_NUMBERS) % RADIO_FRAME_NUMBERS;
    if (ahead < RADIO_FRAME_NUMBERS / 2)
        return sequence->ended ? start : (Placement){PACKET_CONTINUES, ahead};
    const bool restarts = packet->first_frame == 0 &&
                          (sequence->ended || packet->fingerprint != sequence->first_fingerprint);
    return restarts || ahead < RADIO_FRAME_NUMBERS - REPEAT_FRAMES ? start
                                                                   : (Placement){PACKET_REPEATS, 0};
}

void sequence_advance(RadioSequence *sequence, const RadioPacket *packet, Placement placement)
{
    if (placement.kind == PACKET_STARTS)
        *sequence = (RadioSequence){.source = packet->source,
                                    .model = packet->model,
                                    .transmission = packet->transmission,
                                    .codebooks = packet->shape.codebooks};
    if (packet->first_frame == 0)
        sequence->first_fingerprint = packet->fingerprint;
    if (packet->shape.frames > sequence->packet_frames)
        sequence->packet_frames = packet->shape.frames;
    sequence->next_frame = (packet->first_frame + packet->shape.frames) % RADIO_FRAME_NUMBERS;
    sequence->ended = packet->last;
}

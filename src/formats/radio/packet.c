#include "src/formats/radio/packet.h"

#include <string.h>

#include "src/container/spch.h"

enum { MOST_CODES = RADIO_MAX_FRAMES * SPEECHCODEC_MAX_CODEBOOKS };

/* A plain packet has half a byte for each frame, with which its level is checked. */
static size_t check_bytes(int frames)
{
    return (frames + 1) / 2;
}

/* Frames follow each other without padding, which at 6 codebooks would cost 7% more air time. */
size_t shape_code_bytes(PacketShape shape, bool plain)
{
    return SPEECHCODEC_PACKET_SIZE((size_t)shape.frames * shape.codebooks) +
           (plain ? check_bytes(shape.frames) : 0);
}

/* The extended Hamming code, which shows up to three wrong bits. A wrong level is a loud burst. */
static int level_check(const SpeechcodecModel *model, const SpeechcodecFrame *frame)
{
    const int level = speechcodec_frame_level(model, frame) & 15;
    return __builtin_parity(level) ? level ^ 15 : level;
}

void packet_coder_use(PacketCoder *coder, const SpeechcodecModel *model)
{
    if (coder->model == model)
        return;
    packet_coder_release(coder);
    coder->model = model;
    speechcodec_compressor_create(&coder->compressor, model);
}

void packet_coder_release(PacketCoder *coder)
{
    speechcodec_compressor_destroy(coder->compressor);
    *coder = (PacketCoder){0};
}

void packet_write_header(Payload *payload, const RadioPacket *packet, const RadioChannel *channel)
{
    const int form = channel->plain ? FORM_PLAIN : FORM_CODED,
              flags =
                  (packet->last ? RADIO_LAST_FLAG : 0) | (channel->keyed ? RADIO_SEALED_FLAG : 0);
    payload->bytes[0] = RADIO_MARKER | form | (packet->shape.codebooks - 1);
    put_le(payload->bytes + 1,
           flags | (packet->transmission * RADIO_FRAME_NUMBERS + packet->first_frame), 2);
    payload->size = RADIO_HEADER_SIZE;
}

static uint8_t *write_checks(uint8_t *at, const RadioPacket *packet, const SpeechcodecModel *model)
{
    memset(at, 0, check_bytes(packet->shape.frames));
    for (int i = 0; i < packet->shape.frames; i++)
        at[i / 2] |= level_check(model, &packet->frames[i]) << i % 2 * 4;
    return at + check_bytes(packet->shape.frames);
}

/* No flag is needed: codes that have the packed size are packed. */
static size_t write_codes(uint8_t *at, const RadioPacket *packet, SpeechcodecCompressor *compressor)
{
    const PacketShape shape = packet->shape;
    const size_t packed = shape_code_bytes(shape, false);
    uint16_t codes[MOST_CODES];
    uint8_t bytes[SPEECHCODEC_PACKET_SIZE(MOST_CODES)];
    for (int i = 0; i < shape.frames; i++)
        memcpy(codes + i * shape.codebooks, packet->frames[i].codes,
               shape.codebooks * sizeof *codes);
    int size = compressor && packed ? speechcodec_compress(compressor, bytes, packed - 1, codes,
                                                           shape.frames, shape.codebooks)
                                    : -1;
    size = size < 0 ? pack_codes(bytes, codes, shape.frames * shape.codebooks) : size;
    if (size <= RADIO_MAX_SIZE)
        memcpy(at, bytes, size);
    return size;
}

void packet_write(Payload *payload, const RadioPacket *packet, const uint8_t *place,
                  PacketCoder *coder, const RadioChannel *channel)
{
    packet_write_header(payload, packet, channel);
    packet_coder_use(coder, channel->model);
    uint8_t *at = payload->bytes + RADIO_HEADER_SIZE;
    *at++ =
        (place ? PROTECTED_FLAG : 0) | (packet->varies ? VARIES_FLAG : 0) | packet->shape.frames;
    if (place)
        at = put_bytes(at, place, PROTECTED_START - PACKET_START);
    if (channel->plain)
        at = write_checks(at, packet, channel->model);
    payload->size =
        at - payload->bytes + write_codes(at, packet, channel->plain ? NULL : coder->compressor);
}

int payload_transmission(const Payload *payload)
{
    return (int)get_le(payload->bytes + 1, 2) / RADIO_FRAME_NUMBERS % RADIO_TRANSMISSIONS;
}

/* Returns where the codes or their checks start. In version 1 the size gives the frames. */
static size_t read_header(RadioPacket *packet, const Payload *payload)
{
    const uint8_t *bytes = payload->bytes;
    const int word = (int)get_le(bytes + 1, 2), codebooks = (bytes[0] & CODEBOOK_BITS) + 1;
    const bool first = (bytes[0] & FORM_BITS) == FORM_VERSION_1;
    const int byte = first || payload->size < PACKET_START ? 0 : bytes[RADIO_HEADER_SIZE],
              bits = 8 * (int)(payload->size - RADIO_HEADER_SIZE);
    *packet = (RadioPacket){.transmission = payload_transmission(payload),
                            .first_frame = word % RADIO_FRAME_NUMBERS,
                            .last = word & RADIO_LAST_FLAG,
                            .varies = byte & VARIES_FLAG,
                            .shape = {codebooks, first ? bits / (SPEECHCODEC_CODE_BITS * codebooks)
                                                       : byte & FRAME_BITS},
                            .model = payload->model,
                            .source = payload->source,
                            .hops = payload->hops,
                            .fingerprint = payload_fingerprint(payload, payload->source)};
    return first ? RADIO_HEADER_SIZE : byte & PROTECTED_FLAG ? PROTECTED_START : PACKET_START;
}

static bool read_codes(uint16_t *codes, PacketShape shape, Bytes content, int form,
                       PacketCoder *coder)
{
    if (content.size == shape_code_bytes(shape, form == FORM_PLAIN)) {
        unpack_codes(codes, content.bytes + (form == FORM_PLAIN ? check_bytes(shape.frames) : 0),
                     shape.frames * shape.codebooks);
        return true;
    }
    return form == FORM_CODED &&
           speechcodec_decompress(coder->compressor, codes, shape.frames, shape.codebooks,
                                  content.bytes, content.size) == shape.frames;
}

bool packet_read(RadioPacket *packet, const Payload *payload, PacketCoder *coder)
{
    const size_t start = read_header(packet, payload);
    const PacketShape shape = packet->shape;
    const Bytes content = {payload->bytes + start, payload->size - start};
    const int form = payload->bytes[0] & FORM_BITS;
    uint16_t codes[MOST_CODES];
    packet_coder_use(coder, packet->model);
    if (start > payload->size || shape.frames > RADIO_MAX_FRAMES ||
        (shape.frames == 0 && !packet->last) ||
        shape.codebooks < speechcodec_model_get(packet->model, SPEECHCODEC_FEWEST_CODEBOOKS) ||
        !read_codes(codes, shape, content, form, coder))
        return false;
    for (int i = 0; i < shape.frames; i++) {
        SpeechcodecFrame *frame = &packet->frames[i];
        *frame = (SpeechcodecFrame){.codebooks = shape.codebooks, .activity = -1};
        memcpy(frame->codes, codes + i * shape.codebooks, shape.codebooks * sizeof *codes);
        if (form == FORM_PLAIN &&
            level_check(packet->model, frame) != (content.bytes[i / 2] >> i % 2 * 4 & 15))
            *frame = (SpeechcodecFrame){0};
    }
    return true;
}

/* The duplicate window: a digipeater repeats within seconds. Older numbers start a transmission. */
enum { REPEAT_FRAMES = 128 };

Placement sequence_place(const RadioSequence *sequence, const RadioPacket *packet)
{
    const Placement start = {PACKET_STARTS, packet->first_frame};
    if (packet->transmission != sequence->transmission || packet->model != sequence->model ||
        (packet->shape.codebooks != sequence->codebooks && !packet->varies) ||
        strcmp(packet->source.text, sequence->source.text) != 0)
        return start;
    const int ahead =
        (packet->first_frame - sequence->next_frame + RADIO_FRAME_NUMBERS) % RADIO_FRAME_NUMBERS;
    /* What comes by another path, and is not ahead, is a copy however late. */
    if (packet->hops != sequence->hops && (sequence->ended || ahead >= RADIO_FRAME_NUMBERS / 2))
        return packet->first_frame == 0 && packet->fingerprint != sequence->first_fingerprint &&
                       sequence->ended
                   ? start
                   : (Placement){PACKET_REPEATS, 0};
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
                                    .hops = packet->hops};
    sequence->codebooks = packet->shape.codebooks;
    if (packet->first_frame == 0)
        sequence->first_fingerprint = packet->fingerprint;
    if (packet->shape.frames > sequence->packet_frames)
        sequence->packet_frames = packet->shape.frames;
    sequence->next_frame = (packet->first_frame + packet->shape.frames) % RADIO_FRAME_NUMBERS;
    sequence->ended = packet->last;
}

#include "src/live/room/forward.h"

#include <math.h>

#include "src/formats/coded/frame_sink.h"

/* The first byte's flag is the marker of a whole packet, or says that a lone frame is quiet. */
enum { NUMBERS = 128, FLAG = 128 };

void forward_write(Brief *brief, int member, const CallPacket *call, int64_t frame, bool whole)
{
    const int newest = call->frame_count - 1;
    uint8_t packet[CALL_MAX_SIZE], *rest = brief->body + 1;
    brief->topic = (whole ? TOPIC_PACKET : TOPIC_FRAME) + member;
    brief->body[0] =
        (uint64_t)frame % NUMBERS | ((whole ? call->marker : call->quiet[newest]) ? FLAG : 0);
    if (whole)
        rest = put_bytes(rest, packet + CALL_HEADER, call_put(packet, call) - CALL_HEADER);
    else
        rest += pack_codes(rest, call->codes[newest], call->codebooks);
    brief->size = rest - brief->body;
}

static bool read_whole(CallPacket *call, Bytes rest, bool marker)
{
    uint8_t packet[CALL_HEADER + BRIEF_MAX_BODY];
    call_put(packet, &(CallPacket){.marker = marker});
    memcpy(packet + CALL_HEADER, rest.bytes, rest.size);
    return call_get(call, (Bytes){packet, CALL_HEADER + rest.size}) && call->frame_count > 0;
}

static bool read_frame(CallPacket *call, Bytes rest, bool quiet, const SpeechcodecModel *model)
{
    *call = (CallPacket){.codebooks = (int)(8 * rest.size / SPEECHCODEC_CODE_BITS),
                         .frame_count = 1,
                         .quiet = {quiet}};
    if (call->codebooks < 1 || call->codebooks > SPEECHCODEC_MAX_CODEBOOKS)
        return false;
    memcpy(call->model_id, speechcodec_model_hash(model), MODEL_ID_SIZE);
    unpack_codes(call->codes[0], rest.bytes, call->codebooks);
    return true;
}

/* The number is the one nearest to what the clock says. A gap within speech counts as loss. */
static void restore_header(CallPacket *call, Forwarded *talker, int number, double frame_length,
                           double now)
{
    const int64_t expected = talker->frame + llround((now - talker->heard) / frame_length),
                  frame = expected +
                          (int64_t)((uint64_t)(number - expected + NUMBERS / 2) % NUMBERS) -
                          NUMBERS / 2,
                  packets = (frame - talker->frame) / (call->bundled + 1);
    call->sequence =
        talker->sequence + (packets > 1 && (talker->in_pause || call->marker) ? 1 : packets);
    call->timestamp = (uint32_t)frame;
    if (frame > talker->frame)
        *talker = (Forwarded){frame, now, call->sequence, call->quiet[call->frame_count - 1]};
}

int forward_read(CallPacket *call, Forwarded talkers[MEMBERS], const Brief *brief,
                 const SpeechcodecModel *model, double now)
{
    const int member = brief->topic % TOPIC_PACKET;
    if (member >= MEMBERS || brief->size < 1)
        return -1;
    const Bytes rest = {brief->body + 1, brief->size - 1};
    const bool flag = brief->body[0] & FLAG;
    if (brief->topic < TOPIC_PACKET ? !read_frame(call, rest, flag, model)
                                    : !read_whole(call, rest, flag))
        return -1;
    if (!(model = speechcodec_model_find(model, call->model_id, MODEL_ID_SIZE)))
        return -1;
    restore_header(call, &talkers[member], brief->body[0] % NUMBERS, frame_seconds(model), now);
    call->timestamp *= speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES);
    call->source = member;
    return member;
}

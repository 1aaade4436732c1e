/* A call's packets as they are before sealing: RTP, with repeats of earlier frames. See
 * docs/link.md. */
#ifndef CONTAINER_CALL_H
#define CONTAINER_CALL_H

#include "src/container/spch.h"

enum {
    CALL_VERSION = 1,
    CALL_HEADER = 14, /* RTP's, the version, and the byte for sealing */
    CALL_SEALED_AT = 13,
    MAX_REDUNDANCY = 8,
    MAX_PACKET_FRAMES = MAX_REDUNDANCY + 1,
    CALL_MAX_SIZE = CALL_HEADER + 8 + MAX_PACKET_FRAMES * 20,
    CHALLENGE_SIZE = 12,
    MODEL_ID_SIZE = 4,
};

typedef struct {
    uint8_t bytes[CHALLENGE_SIZE];
} Challenge;

/* Why a caller is turned away. */
typedef enum {
    REFUSAL_NONE,
    REFUSAL_BUSY,
    REFUSAL_FULL,
    REFUSAL_KEY,
    REFUSAL_MODEL,
    REFUSALS = 8
} Refusal;

typedef struct {
    uint32_t source; /* RTP's SSRC */
    uint16_t sequence;
    uint32_t timestamp; /* of the newest frame, in samples */
    bool marker;        /* the first packet after a pause */
    uint8_t model_id[MODEL_ID_SIZE];
    int codebooks;
    int redundancy; /* the earlier frames in a packet, which bounds the receiver's wait */
    int bundled;    /* how many frames the sender holds back, to send them with a later one */

    int frame_count;                                       /* 0 in a hello */
    uint16_t codes[MAX_PACKET_FRAMES][SPCH_MAX_CODEBOOKS]; /* consecutive, oldest first */
    bool quiet[MAX_PACKET_FRAMES]; /* a gap after such a frame is a pause, and no loss */

    /* Only in a hello, the packet without frames that carries the handshake and keep-alives. */
    bool wants_answer, hosts_room;
    Refusal refusal;
    Challenge challenge, echo;
} CallPacket;

/* Whether it starts as a packet of any version does. */
bool is_call_packet(Bytes packet);
/* Returns the size. */
size_t call_put(uint8_t bytes[CALL_MAX_SIZE], const CallPacket *packet);
/* Returns false if it is damaged, sealed or of another version. */
bool call_get(CallPacket *packet, Bytes bytes);

#endif

/* The link's packets: RTP, sealed with an AEAD cipher when there is a key. See docs/link.md. */
#ifndef LIVE_LINK_WIRE_H
#define LIVE_LINK_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/base/key.h"
#include "src/codec/speechcodec.h"

enum {
    WIRE_VERSION = 1,
    WIRE_MAX_SIZE = 256,
    MAX_REDUNDANCY = 8,
    MAX_PACKET_FRAMES = MAX_REDUNDANCY + 1,
    SESSION_SIZE = 12,
    CHALLENGE_SIZE = 12,
    MODEL_ID_SIZE = 4,
};

/* Packets carry a VAD flag for each frame. A gap after an inactive frame is DTX, not loss. */
static inline bool is_quiet(const SpeechcodecFrame *frame)
{
    return frame->activity == 0;
}

/* Random at each start. The first four bytes are RTP's SSRC; unsealed packets have only those. */
typedef struct {
    uint8_t bytes[SESSION_SIZE];
} SessionId;

typedef struct {
    uint8_t bytes[CHALLENGE_SIZE];
} Challenge;

typedef struct {
    SessionId session;
    uint64_t counter;   /* 48 bits if sealed, else RTP's 16 */
    uint32_t timestamp; /* of the newest frame, in samples */
    bool marker;        /* the first packet after a pause */
    uint8_t model_id[MODEL_ID_SIZE];
    const SpeechcodecModel *model; /* the one with that id, once the receiver has found it */
    int codebooks;
    int redundancy; /* the earlier frames in a packet, which bounds the receiver's wait */
    int bundled;    /* how many frames the sender holds back, to send them with a later one */

    int frame_count;                            /* 0 in a hello */
    SpeechcodecFrame frames[MAX_PACKET_FRAMES]; /* consecutive, oldest first */

    /* Only in a hello, the packet without frames that carries the handshake and keep-alives. */
    bool wants_answer;
    Challenge challenge, echo;
} Message;

typedef enum {
    WIRE_GOOD,
    WIRE_MALFORMED,
    WIRE_OTHER_VERSION,
    WIRE_NOT_SEALED, /* though we have a key */
    WIRE_SEALED,     /* though we have none */
    WIRE_FORGED,     /* altered, or sealed with another key */
} WireStatus;

/* `key` may be NULL. Returns the packet's size. */
size_t wire_write(uint8_t packet[WIRE_MAX_SIZE], const Message *message, const uint8_t *key);
WireStatus wire_read(Message *message, const uint8_t *packet, size_t size, const uint8_t *key);

#endif

#include "src/formats/radio/sequence.h"

#include <string.h>

/* A digipeater's copy comes within seconds. A packet from further back begins something new. */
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

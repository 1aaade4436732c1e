/* What ogg_reader.c needs of a codec. */
#ifndef FORMATS_AUDIO_OGG_CODEC_H
#define FORMATS_AUDIO_OGG_CODEC_H

#include <ogg/ogg.h>
#include <stdbool.h>
#include <stddef.h>

enum { OGG_MAX_PACKET_FRAMES = 8192 };

typedef struct {
    long rate;
    int channels;
    int granules_per_frame;
    int priming; /* frames to drop at the start (pre-skip) */
} OggFormat;

typedef struct {
    const char *name, *magic, *tags_magic;
    int header_packets;
    size_t state_size; /* the state starts as zeros */
    /* Takes header packet `index`. The format is complete after the last. */
    bool (*read_header)(void *state, int index, ogg_packet *packet, OggFormat *format);
    /*
     * Returns the frames that a packet will decode to. Called once per packet, in order, before
     * decode.
     */
    int (*measure)(void *state, ogg_packet *packet);
    /* Returns the number of frames, or a negative number for a damaged packet. */
    int (*decode)(void *state, ogg_packet *packet, float *interleaved);
    /* Resets the decoder after a discontinuity. */
    void (*restart)(void *state);
    void (*release)(void *state);
} OggCodec;

extern const OggCodec ogg_opus, ogg_vorbis;

#endif

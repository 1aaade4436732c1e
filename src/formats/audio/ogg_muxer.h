/* Puts the packets of Vorbis or Opus into Ogg pages. */
#ifndef FORMATS_AUDIO_OGG_MUXER_H
#define FORMATS_AUDIO_OGG_MUXER_H

#include <ogg/ogg.h>

#include "src/base/output.h"

/* Release with ogg_stream_clear(). */
typedef struct {
    Output *output;
    ogg_stream_state pages;
    int64_t page_granules, flushed;
} OggMuxer;

/* `rate` is that of the granule positions. */
int ogg_muxer_init(OggMuxer *muxer, Output *output, int rate);
/* A header ends its page. Audio is sent every half second, so that a listener need not wait. */
int ogg_muxer_add(OggMuxer *muxer, ogg_packet *packet, bool is_header);

#endif

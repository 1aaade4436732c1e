/* Vorbis in Ogg. */
#include <vorbis/codec.h>

#include "src/formats/audio/ogg_codec.h"

enum { HEADERS = 3 };

typedef struct {
    vorbis_info info;
    vorbis_comment comment;
    vorbis_dsp_state dsp;
    vorbis_block block;
    long last_block_size;
} Vorbis;

static bool read_header(void *state, int index, ogg_packet *packet, OggFormat *format)
{
    Vorbis *vorbis = state;
    if (index == 0)
        vorbis_info_init(&vorbis->info);
    if (vorbis_synthesis_headerin(&vorbis->info, &vorbis->comment, packet) != 0)
        return false;
    *format = (OggFormat){vorbis->info.rate, vorbis->info.channels, 1, 0};
    return index < HEADERS - 1 || (vorbis_synthesis_init(&vorbis->dsp, &vorbis->info) == 0 &&
                                   vorbis_block_init(&vorbis->dsp, &vorbis->block) == 0);
}

/* A packet finishes the overlap of its block with the one before. */
static int measure(void *state, ogg_packet *packet)
{
    Vorbis *vorbis = state;
    const long size = vorbis_packet_blocksize(&vorbis->info, packet),
               last = vorbis->last_block_size;
    if (size <= 0)
        return 0;
    vorbis->last_block_size = size;
    return last ? (int)(last + size) / 4 : 0;
}

static int decode(void *state, ogg_packet *packet, float *interleaved)
{
    Vorbis *vorbis = state;
    /* The reader does the trimming. */
    packet->granulepos = -1;
    if (packet->bytes == 0)
        return 0;
    if (vorbis_synthesis(&vorbis->block, packet) != 0 ||
        vorbis_synthesis_blockin(&vorbis->dsp, &vorbis->block) != 0)
        return -1;
    float **planes;
    const int frames = vorbis_synthesis_pcmout(&vorbis->dsp, &planes);
    for (int i = 0; i < frames; i++)
        for (int channel = 0; channel < vorbis->info.channels; channel++)
            *interleaved++ = planes[channel][i];
    vorbis_synthesis_read(&vorbis->dsp, frames);
    return frames;
}

static void restart(void *state)
{
    Vorbis *vorbis = state;
    vorbis_synthesis_restart(&vorbis->dsp);
    vorbis->last_block_size = 0;
}

static void release(void *state)
{
    Vorbis *vorbis = state;
    vorbis_block_clear(&vorbis->block);
    vorbis_dsp_clear(&vorbis->dsp);
    vorbis_comment_clear(&vorbis->comment);
    vorbis_info_clear(&vorbis->info);
}

const OggCodec ogg_vorbis = {"vorbis",    "\001vorbis", "\003vorbis", HEADERS, sizeof(Vorbis),
                             read_header, measure,      decode,       restart, release};

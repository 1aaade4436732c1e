#include "src/formats/audio/ogg_muxer.h"

#include <sodium.h>

int ogg_muxer_init(OggMuxer *muxer, Output *output, int rate)
{
    *muxer = (OggMuxer){.output = output, .page_granules = rate / 2};
    /* Files that are joined later need different serial numbers. */
    return ogg_stream_init(&muxer->pages, (int)randombytes_uniform(INT32_MAX)) == 0
               ? 0
               : FAIL_NO_MEMORY(output->error);
}

int ogg_muxer_add(OggMuxer *muxer, ogg_packet *packet, bool is_header)
{
    if (ogg_stream_packetin(&muxer->pages, packet) != 0)
        return FAIL_NO_MEMORY(muxer->output->error);
    if (!is_header && !packet->e_o_s && packet->granulepos < muxer->flushed + muxer->page_granules)
        return 0;
    muxer->flushed = packet->granulepos;
    for (ogg_page page; ogg_stream_flush(&muxer->pages, &page);)
        if (output_write(muxer->output, page.header, page.header_len) < 0 ||
            output_write(muxer->output, page.body, page.body_len) < 0)
            return -1;
    return 0;
}

/*
 * Vorbis and Opus in Ogg. libsndfile leaves no gap for a lost page, which shifts later audio, and
 * reads only the first stream of a chain.
 */
#include <ogg/ogg.h>
#include <opus_multistream.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <vorbis/codec.h>

#include "dsp/bytes.h"
#include "src/formats/audio/writer.h"
#include "src/formats/ogg_page.h"
#include "src/formats/tags/cover.h"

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
    /* Returns a packet's length in frames. Called once per packet, in order, before `decode`. */
    int (*measure)(void *state, ogg_packet *packet);
    /* Returns the number of frames, or a negative number for a damaged packet. */
    int (*decode)(void *state, ogg_packet *packet, float *interleaved);
    /* Resets the decoder after a discontinuity. */
    void (*restart)(void *state);
    void (*release)(void *state);
} OggCodec;

/* Opus (RFC 7845). */

enum { OPUS_RATE = 48000, OPUS_HEAD_SIZE = 19, OPUS_MAPPING_AT = 21 };

typedef struct {
    OpusMSDecoder *decoder;
    int rate;
} Opus;

/* The lowest Opus decoding rate that is at least the file's original rate. */
static int decoding_rate(uint64_t original)
{
    static const int rates[] = {8000, 12000, 16000, 24000, OPUS_RATE, 0};
    return original > 0 && original < OPUS_RATE ? nearest_rate(rates, (int)original) : OPUS_RATE;
}

static bool read_opus_header(void *state, int index, ogg_packet *packet, OggFormat *format)
{
    static const uint8_t plain_mapping[] = {0, 1};
    Opus *opus = state;
    const uint8_t *head = packet->packet;
    if (index > 0 || packet->bytes < OPUS_HEAD_SIZE)
        return index > 0;
    const int channels = head[9];
    const bool mapped = head[18] != 0;
    if (mapped ? packet->bytes < OPUS_MAPPING_AT + channels : channels > 2)
        return false;
    opus->rate = decoding_rate(get_le(head + 12, 4));
    const int step = OPUS_RATE / opus->rate;
    *format = (OggFormat){opus->rate, channels, step, (int)get_le(head + 10, 2) / step};
    opus->decoder = opus_multistream_decoder_create(
        opus->rate, channels, mapped ? head[19] : 1, mapped ? head[20] : channels - 1,
        mapped ? head + OPUS_MAPPING_AT : plain_mapping, NULL);
    return opus->decoder &&
           opus_multistream_decoder_ctl(opus->decoder,
                                        OPUS_SET_GAIN((int16_t)get_le(head + 16, 2))) == OPUS_OK;
}

static int measure_opus(void *state, ogg_packet *packet)
{
    const int frames = opus_packet_get_nb_samples(packet->packet, (opus_int32)packet->bytes,
                                                  ((Opus *)state)->rate);
    return frames > 0 ? frames : 0;
}

static int decode_opus(void *state, ogg_packet *packet, float *interleaved)
{
    if (packet->bytes == 0)
        return 0;
    return opus_multistream_decode_float(((Opus *)state)->decoder, packet->packet,
                                         (opus_int32)packet->bytes, interleaved,
                                         OGG_MAX_PACKET_FRAMES, 0);
}

static void restart_opus(void *state)
{
    opus_multistream_decoder_ctl(((Opus *)state)->decoder, OPUS_RESET_STATE);
}

static void release_opus(void *state)
{
    opus_multistream_decoder_destroy(((Opus *)state)->decoder);
}

static const OggCodec ogg_opus = {"opus",       "OpusHead",       "OpusTags",   2,
                                  sizeof(Opus), read_opus_header, measure_opus, decode_opus,
                                  restart_opus, release_opus};

/* Vorbis. */

enum { VORBIS_HEADERS = 3 };

typedef struct {
    vorbis_info info;
    vorbis_comment comment;
    vorbis_dsp_state dsp;
    vorbis_block block;
    long last_block_size;
} Vorbis;

static bool read_vorbis_header(void *state, int index, ogg_packet *packet, OggFormat *format)
{
    Vorbis *vorbis = state;
    if (index == 0)
        vorbis_info_init(&vorbis->info);
    if (vorbis_synthesis_headerin(&vorbis->info, &vorbis->comment, packet) != 0)
        return false;
    *format = (OggFormat){vorbis->info.rate, vorbis->info.channels, 1, 0};
    return index < VORBIS_HEADERS - 1 || (vorbis_synthesis_init(&vorbis->dsp, &vorbis->info) == 0 &&
                                          vorbis_block_init(&vorbis->dsp, &vorbis->block) == 0);
}

/* A packet yields the overlap of its block with the previous one. */
static int measure_vorbis(void *state, ogg_packet *packet)
{
    Vorbis *vorbis = state;
    const long size = vorbis_packet_blocksize(&vorbis->info, packet),
               last = vorbis->last_block_size;
    if (size <= 0)
        return 0;
    vorbis->last_block_size = size;
    return last ? (int)(last + size) / 4 : 0;
}

static int decode_vorbis(void *state, ogg_packet *packet, float *interleaved)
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

static void restart_vorbis(void *state)
{
    Vorbis *vorbis = state;
    vorbis_synthesis_restart(&vorbis->dsp);
    vorbis->last_block_size = 0;
}

static void release_vorbis(void *state)
{
    Vorbis *vorbis = state;
    vorbis_block_clear(&vorbis->block);
    vorbis_dsp_clear(&vorbis->dsp);
    vorbis_comment_clear(&vorbis->comment);
    vorbis_info_clear(&vorbis->info);
}

static const OggCodec ogg_vorbis = {
    "vorbis",           "\001vorbis",   "\003vorbis",  VORBIS_HEADERS, sizeof(Vorbis),
    read_vorbis_header, measure_vorbis, decode_vorbis, restart_vorbis, release_vorbis};

/* The demuxer. */

enum { MAX_PAGE_PACKETS = 255, MAX_PACKET_BYTES = 16 << 20, MAX_TRACKS = 32 };

typedef struct {
    const OggCodec *codec; /* NULL until a stream begins */
    void *state;
    ogg_stream_state packets;
    OggFormat format;
    int headers_read;
    long next_page;
    bool timed, hole, ended;
    int64_t position; /* the granule position, in frames */
    int64_t to_drop;
} OggStream;

typedef struct {
    AudioReader *reader;
    OggStream stream;
    int serials[MAX_TRACKS], tracks; /* of the streams that begin together */
    bool past_start, warned_of_unknown;
    float samples[OGG_MAX_PACKET_FRAMES * MAX_CHANNELS];
} Ogg;

static void close_stream(OggStream *stream)
{
    if (stream->codec && stream->state)
        stream->codec->release(stream->state);
    free(stream->state);
    ogg_stream_clear(&stream->packets);
    *stream = (OggStream){0};
}

static int open_stream(Ogg *ogg, const OggPage *page)
{
    OggStream *stream = &ogg->stream;
    const OggCodec *codec = page_starts_with(&page->parsed, ogg_opus.magic)     ? &ogg_opus
                            : page_starts_with(&page->parsed, ogg_vorbis.magic) ? &ogg_vorbis
                                                                                : NULL;
    if (ogg->tracks < MAX_TRACKS)
        ogg->serials[ogg->tracks++] = ogg_page_serialno(&page->ogg);
    if (codec && stream->codec && ogg_page_serialno(&page->ogg) != stream->packets.serialno)
        input_warn(ogg->reader->input, "has several audio tracks; only the first is read");
    if (!codec || stream->codec)
        return 0;
    stream->codec = codec;
    stream->state = calloc(1, codec->state_size);
    if (!stream->state || ogg_stream_init(&stream->packets, ogg_page_serialno(&page->ogg)) != 0)
        return FAIL_NO_MEMORY(ogg->reader->input->error);
    return 0;
}

static void take_tags(Tags *tags, Bytes comments)
{
    const Text picture = tags_unpack(tags, comments);
    if (picture.size > 0)
        cover_offer_comment(tags, picture);
}

static int take_header(Ogg *ogg, ogg_packet *packet)
{
    OggStream *stream = &ogg->stream;
    const OggCodec *codec = stream->codec;
    Tags *tags = ogg->reader->input->tags;
    const size_t magic = strlen(codec->tags_magic), size = packet->bytes;
    if (tags && size >= magic && memcmp(packet->packet, codec->tags_magic, magic) == 0)
        take_tags(tags, (Bytes){packet->packet + magic, size - magic});
    if (!codec->read_header(stream->state, stream->headers_read++, packet, &stream->format))
        return INPUT_FAIL(ogg->reader->input, "the %s header is damaged", codec->name);
    if (stream->headers_read < codec->header_packets)
        return 0;
    stream->to_drop = stream->format.priming;
    return reader_begin(ogg->reader, codec->name, stream->format.rate, stream->format.channels);
}

/* Sets the position of the next packet, and fills any gap before it with silence. */
static int move_to(Ogg *ogg, int64_t start)
{
    OggStream *stream = &ogg->stream;
    int64_t gap = start - stream->position;
    if (stream->hole) {
        const int64_t dropped = gap < 0 ? 0 : gap < stream->to_drop ? gap : stream->to_drop;
        stream->to_drop -= dropped;
        gap -= dropped;
        if (reader_fill_gap(ogg->reader, gap) < 0)
            return -1;
    } else if (start < 0) {
        stream->to_drop -= start;
    }
    stream->position = start;
    stream->hole = false;
    return 0;
}

static int decode_packet(Ogg *ogg, ogg_packet *packet, int expected, int64_t end)
{
    OggStream *stream = &ogg->stream;
    const int64_t room = end - stream->position;
    int64_t frames = stream->codec->decode(stream->state, packet, ogg->samples);
    stream->position += frames < 0 ? expected : frames;
    if (frames < 0)
        return reader_fill_gap(ogg->reader, expected);
    frames = room < 0 ? 0 : room < frames ? room : frames;
    const int64_t dropped = frames < stream->to_drop ? frames : stream->to_drop;
    stream->to_drop -= dropped;
    return reader_deliver(ogg->reader, ogg->samples + dropped * stream->format.channels,
                          frames - dropped);
}

/* A page's granule position is where its last packet ends, or, on the last page, where to stop. */
static int decode_page(Ogg *ogg, const OggPage *page, ogg_packet *packets, int count)
{
    OggStream *stream = &ogg->stream;
    const int64_t granule = ogg_page_granulepos(&page->ogg),
                  end = granule / stream->format.granules_per_frame;
    const bool timed = granule >= 0 && granule < INT64_MAX / 4, last = ogg_page_eos(&page->ogg);
    int lengths[MAX_PAGE_PACKETS], total = 0;
    for (int i = 0; i < count; i++)
        total += lengths[i] = stream->codec->measure(stream->state, &packets[i]);
    if (timed && !page->parsed.cut && (stream->hole || (!stream->timed && !last)) &&
        move_to(ogg, end - total) < 0)
        return -1;
    stream->timed = true;
    for (int i = 0; i < count; i++)
        if (decode_packet(ogg, &packets[i], lengths[i], timed && last ? end : INT64_MAX / 2) < 0)
            return -1;
    return 0;
}

/* Shortens the segment table of a truncated page to its complete segments. */
static void drop_missing_segments(OggPage *page)
{
    enum { SEGMENT_COUNT_AT = 26 };
    const uint8_t *sizes = page->header + SEGMENT_COUNT_AT + 1;
    long body = 0;
    int segments = 0;
    for (; body + sizes[segments] <= page->ogg.body_len; segments++)
        body += sizes[segments];
    page->header[SEGMENT_COUNT_AT] = segments;
    page->ogg.header_len = SEGMENT_COUNT_AT + 1 + segments;
    page->ogg.body_len = body;
}

static void detect_gap(OggStream *stream, const OggPage *page)
{
    const long number = ogg_page_pageno(&page->ogg);
    if (number != stream->next_page && stream->headers_read == stream->codec->header_packets) {
        /* A jump right after the headers is no loss: the recording began mid-broadcast. */
        stream->hole = stream->hole || stream->timed || page->skipped > 0;
        stream->codec->restart(stream->state);
    }
    stream->next_page = number + 1;
}

/* Warns of a page of a stream whose first page was lost. */
static void warn_of_unknown_stream(Ogg *ogg, const OggPage *page)
{
    for (int i = 0; i < ogg->tracks; i++)
        if (ogg->serials[i] == ogg_page_serialno(&page->ogg))
            return;
    if (!ogg->warned_of_unknown && !page->parsed.cut)
        input_warn(ogg->reader->input, "skipped a stream without a header after %.2f s",
                   ogg->reader->seconds);
    ogg->warned_of_unknown = true;
}

/* A page is stale if it is a repeat, or arrives after its time was filled with silence. */
static bool is_stale(const OggStream *stream, const OggPage *page)
{
    return ogg_page_pageno(&page->ogg) < stream->next_page &&
           (!stream->timed || ogg_page_granulepos(&page->ogg) / stream->format.granules_per_frame <=
                                  stream->position);
}

static int take_page(Ogg *ogg, OggPage *page)
{
    OggStream *stream = &ogg->stream;
    if (ogg_page_bos(&page->ogg) && open_stream(ogg, page) < 0)
        return -1;
    ogg->past_start |= !ogg_page_bos(&page->ogg);
    if (!stream->codec || ogg_page_serialno(&page->ogg) != stream->packets.serialno) {
        warn_of_unknown_stream(ogg, page);
        return 0;
    }
    if (is_stale(stream, page)) {
        input_warn(ogg->reader->input, "skipped a page that does not belong at %.2f s",
                   ogg->reader->seconds);
        return 0;
    }
    if (page->parsed.cut)
        drop_missing_segments(page);
    detect_gap(stream, page);
    if (ogg_stream_pagein(&stream->packets, &page->ogg) != 0 ||
        stream->packets.body_fill > MAX_PACKET_BYTES)
        return INPUT_FAIL(ogg->reader->input, "an Ogg packet is larger than %d MiB",
                          MAX_PACKET_BYTES >> 20);
    ogg_packet packets[MAX_PAGE_PACKETS];
    int count = 0;
    for (int got; count < MAX_PAGE_PACKETS &&
                  (got = ogg_stream_packetout(&stream->packets, &packets[count])) != 0;) {
        if (got > 0 && stream->headers_read == stream->codec->header_packets)
            count++;
        else if (got > 0 && take_header(ogg, &packets[count]) < 0)
            return -1;
    }
    if (count > 0 && decode_page(ogg, page, packets, count) < 0)
        return -1;
    /* The end-of-stream flag may be wrong, so the stream stays open for further pages. */
    stream->ended = ogg_page_eos(&page->ogg) && !page->parsed.cut;
    return 0;
}

/* Returns false at the end, and where another file begins. */
static bool next_page(Ogg *ogg, OggPage *page)
{
    Input *input = ogg->reader->input;
    page->skipped = 0;
    return (!ogg->stream.ended || input_starts_with(input, "OggS")) &&
           ogg_peek_page(input, page, MARK_NOT_OGG) &&
           !(ogg_page_bos(&page->ogg) && ogg->past_start);
}

static int read_pages(Ogg *ogg)
{
    AudioReader *reader = ogg->reader;
    OggPage page;
    while (next_page(ogg, &page)) {
        /* The body stays where it is until the next peek. */
        ogg_skip_page(reader->input, &page);
        if (take_page(ogg, &page) < 0)
            return -1;
    }
    if (!reader->kind)
        return INPUT_FAIL(reader->input, "unknown format: an Ogg file with no sound header for "
                                         "Vorbis, Opus, FLAC or this model's spch");
    if (!ogg->stream.ended)
        reader_warn_cut(reader);
    reader_warn_ignored(reader, page.skipped);
    return 0;
}

int read_ogg(AudioReader *reader)
{
    Ogg *ogg = calloc(1, sizeof *ogg);
    if (!ogg)
        return FAIL_NO_MEMORY(reader->input->error);
    ogg->reader = reader;
    const int result = read_pages(ogg);
    close_stream(&ogg->stream);
    free(ogg);
    return result;
}

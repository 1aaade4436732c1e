/* Reads .spch streams, joined, damaged and truncated ones included. */
#include <math.h>
#include <string.h>

#include "src/formats/coded/spch.h"

typedef struct {
    const CodeSource *source;
    SpeechcodecCompressor *compressor; /* NULL for a model without heads */
    bool open, seen_any;
    bool in_foreign; /* a run of such blocks gets one warning */
    CodedStream stream;
    int stored_codebooks;
    int64_t next_frame; /* as the blocks count */
    int64_t delivered;
} SpchReader;

static double seconds_read(const SpchReader *reader)
{
    return (double)reader->delivered * frame_seconds(reader->source->model);
}

static int close_stream(SpchReader *reader, bool complete)
{
    if (!reader->open)
        return 0;
    if (!complete)
        input_warn(reader->source->input, "truncated, or damaged at its end; kept the first %.2f s",
                   seconds_read(reader));
    reader->open = false;
    return reader->source->sink->end(reader->source->sink);
}

static int open_stream(SpchReader *reader, int version, AudioFormat format, int codebooks)
{
    const CodeSource *source = reader->source;
    if (codebooks < speechcodec_model_get(source->model, SPEECHCODEC_FEWEST_CODEBOOKS))
        return INPUT_FAIL(source->input, "the stream has %d codebooks, too few for its model",
                          codebooks);
    reader->stream = stream_of_codes(source, codebooks);
    reader->stream.version = version;
    if (format.rate)
        reader->stream.format = format;
    reader->stored_codebooks = codebooks;
    reader->next_frame = reader->delivered = 0;
    reader->open = reader->seen_any = true;
    reader->in_foreign = false;
    return source->sink->begin(source->sink, &reader->stream);
}

static int take_header(SpchReader *reader, const OggPage *page)
{
    const CodeSource *source = reader->source;
    const uint8_t *ours = speechcodec_model_hash(source->model);
    SpchHeader header;
    if (page->cut && reader->seen_any) {
        input_warn(source->input, "truncated inside the header of a further stream");
        return 0;
    }
    if (close_stream(reader, false) < 0 || spch_get_header(&header, page, source->input) < 0)
        return -1;
    if (memcmp(header.hash, ours, SPCH_HASH_SIZE) != 0)
        return INPUT_FAIL(source->input,
                          "the stream was made by another model, %s (%02x%02x%02x%02x), not %s "
                          "(%02x%02x%02x%02x); name that model with --model",
                          header.model, header.hash[0], header.hash[1], header.hash[2],
                          header.hash[3], speechcodec_model_name(source->model), ours[0], ours[1],
                          ours[2], ours[3]);
    return open_stream(reader, header.version, header.format, header.codebooks);
}

/* A page that is not the last ends on a frame, so its granule position gives the rate away. */
static int open_without_header(SpchReader *reader, const OggPage *page, const SpchBlock *block)
{
    const double seconds =
        (double)(block->first_frame + block->frames) * frame_seconds(reader->source->model);
    const double rate = round((double)ogg_page_granulepos(&page->ogg) / seconds);
    const bool known = !ogg_page_eos(&page->ogg) && rate >= MIN_RATE && rate <= MAX_RATE;
    const int channels = codec_format(reader->source->model).channels;
    input_warn(reader->source->input, "the stream's header is damaged or missing; taking it for %s",
               channels == 1 ? "mono" : "stereo");
    return open_stream(reader, block->version, (AudioFormat){known ? (int)rate : 0, channels},
                       block->codebooks);
}

static int decode_payload(SpchReader *reader, uint16_t *codes, const SpchBlock *block,
                          Bytes payload)
{
    if (!block->packed)
        return reader->compressor
                   ? speechcodec_decompress(reader->compressor, codes, block->frames,
                                            block->codebooks, payload.bytes, payload.size)
                   : 0;
    const size_t size = SPEECHCODEC_PACKET_SIZE(block->codebooks);
    int frames = 0;
    for (; frames < block->frames && (frames + 1) * size <= payload.size; frames++)
        speechcodec_unpack(codes + frames * block->codebooks, payload.bytes + frames * size,
                           block->codebooks);
    return frames;
}

/* Returns the number of frames to conceal before the block. */
static int64_t measure_gap(SpchReader *reader, const SpchBlock *block)
{
    const int64_t gap = block->first_frame - reader->next_frame;
    const double seconds = (double)gap * frame_seconds(reader->source->model);
    if (gap > 0)
        input_warn(reader->source->input, "damaged at %.2f s; the %.2f s that are missing are %s",
                   seconds_read(reader), seconds,
                   seconds > MAX_GAP_SECONDS ? "left out" : "concealed");
    return seconds > MAX_GAP_SECONDS ? 0 : gap;
}

/* The last page's granule position says how much of the last frame is padding. */
static void set_length(SpchReader *reader, const OggPage *page, int64_t gap, const SpchBlock *block)
{
    const SpeechcodecModel *model = reader->source->model;
    const int rate = reader->stream.format.rate;
    const int64_t granule = ogg_page_granulepos(&page->ogg),
                  covered = frames_to_samples(model, block->first_frame + block->frames, rate);
    if (granule >= 0 && granule <= covered &&
        covered - granule <= frames_to_samples(model, 1, rate) + 1) {
        const int64_t length =
            frames_to_samples(model, reader->delivered + gap + block->frames, rate) -
            (covered - granule);
        reader->stream.length = length > 0 ? length : 0;
    }
}

static int play_block(SpchReader *reader, const OggPage *page, const SpchBlock *block,
                      Bytes payload)
{
    FrameSink *sink = reader->source->sink;
    uint16_t codes[SPEECHCODEC_MAX_BLOCK_FRAMES * SPEECHCODEC_MAX_CODEBOOKS];
    const int frames =
        block->foreign ? block->frames : decode_payload(reader, codes, block, payload);
    const int64_t gap = measure_gap(reader, block);
    const bool last = ogg_page_eos(&page->ogg) && frames == block->frames;
    if (last)
        set_length(reader, page, gap, block);
    for (int64_t i = -gap; i < frames; i++, reader->delivered++) {
        const bool heard = i >= 0 && !block->foreign;
        if (heard)
            reader->stream.bandwidth = block->bandwidths[i];
        if (sink->frame(sink, heard ? codes + i * block->codebooks : NULL) < 0)
            return -1;
    }
    reader->next_frame = block->first_frame + frames;
    return last ? close_stream(reader, true) : 0;
}

static bool belongs(const SpchReader *reader, const SpchBlock *block)
{
    return reader->open && block->version == reader->stream.version &&
           (block->foreign || block->codebooks == reader->stored_codebooks) &&
           block->first_frame >= reader->next_frame;
}

static int take_block(SpchReader *reader, const OggPage *page, Bytes packet)
{
    Input *input = reader->source->input;
    SpchBlock block;
    const size_t header_size = spch_get_block_header(&block, packet);
    /* A cut page has no checksum to go by, so it must carry on exactly from the one before. */
    if (page->cut && (header_size == 0 || !reader->open || block.first_frame != reader->next_frame))
        return 0;
    if (header_size > 0 && !block.foreign && !reader->open &&
        open_without_header(reader, page, &block) < 0)
        return -1;
    if (header_size == 0 || !belongs(reader, &block)) {
        input_warn(input, "skipped a block that does not belong at %.2f s", seconds_read(reader));
        return 0;
    }
    if (block.foreign && !reader->in_foreign)
        input_warn(input,
                   "the audio from %.2f s is of a kind that is newer than this program, and "
                   "is not played; upgrade speechd",
                   seconds_read(reader));
    reader->in_foreign = block.foreign;
    return play_block(reader, page, &block,
                      (Bytes){packet.bytes + header_size, packet.size - header_size});
}

/* Only packets without audio run on over further pages. */
static int take_packet(SpchReader *reader, const OggPage *page)
{
    const Bytes packet = {page->ogg.body, page->ogg.body_len};
    const bool extensible = !reader->open || reader->stream.version > 1;
    return extensible && (ogg_page_continued(&page->ogg) || spch_is_ignorable(packet))
               ? 0
               : take_block(reader, page, packet);
}

static int take_page(SpchReader *reader, const OggPage *page)
{
    const bool ours =
        ogg_page_serialno(&page->ogg) == spch_serial(speechcodec_model_hash(reader->source->model));
    if (ogg_page_bos(&page->ogg) && ogg_body_starts_with(page, SPCH_MAGIC))
        return take_header(reader, page);
    if (ours && !ogg_page_bos(&page->ogg))
        return take_packet(reader, page);
    if (!page->cut)
        input_warn(reader->source->input, "skipped a page of some other stream");
    return 0;
}

static int read_pages(SpchReader *reader)
{
    Input *input = reader->source->input;
    OggPage page;
    for (; ogg_peek_page(input, &page); ogg_skip_page(input, &page))
        if (take_page(reader, &page) < 0)
            return -1;
    if (!reader->seen_any)
        return INPUT_FAIL(input, "the stream is truncated or damaged before its first frame");
    if (!reader->open && page.skipped > 0)
        input_warn(input, "ignored %lld bytes after the end of the stream",
                   (long long)page.skipped);
    return close_stream(reader, false);
}

int read_spch(const CodeSource *source)
{
    SpchReader reader = {.source = source};
    if (speechcodec_compressor_create(&reader.compressor, source->model) == SPEECHCODEC_NO_MEMORY)
        return FAIL_NO_MEMORY(source->input->error);
    const int result = read_pages(&reader);
    speechcodec_compressor_destroy(reader.compressor);
    return result;
}

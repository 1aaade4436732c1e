/* Reads .spch streams, joined, damaged and truncated ones included. */
#include <math.h>
#include <string.h>

#include "dsp/bytes.h"
#include "src/formats/coded/spch.h"
#include "src/formats/gaps.h"

enum { REMEMBERED_PAGES = 1024 };

typedef struct {
    const CodeSource *source;
    SpeechcodecCompressor *compressor; /* NULL for a model without heads */
    bool open, seen_any, kept_any, lost_any;
    bool in_foreign; /* inside a run of unknown audio packets, which gets one warning */
    CodedStream stream;
    int stored_codebooks;
    int64_t next_frame; /* the index that the next block should have */
    int64_t delivered;
    GapBudget gaps;
    int64_t gaps_start, gaps_end; /* the frames between which all of this stream's gaps lie */
    uint32_t checksums[REMEMBERED_PAGES];
    /*
     * A header that arrived inside a stream. The next block shows whether it is a join or
     * misplaced.
     */
    SpchHeader waiting;
} SpchReader;

static double seconds_read(const SpchReader *reader)
{
    return (double)reader->delivered * frame_seconds(reader->source->model);
}

static int close_stream(SpchReader *reader, bool complete)
{
    if (!reader->open)
        return 0;
    reader->lost_any |= !complete;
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
    reader->next_frame = reader->delivered = reader->gaps_start = reader->gaps_end = 0;
    gap_budget_note_format(&reader->gaps, reader->stream.format.rate,
                           reader->stream.format.channels);
    reader->open = reader->seen_any = true;
    reader->in_foreign = false;
    return source->sink->begin(source->sink, &reader->stream);
}

static int start_anew(SpchReader *reader, SpchHeader header)
{
    reader->waiting.version = 0;
    return close_stream(reader, false) < 0
               ? -1
               : open_stream(reader, header.version, header.format, header.codebooks);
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
    if (spch_get_header(&header, page, source->input) < 0)
        return -1;
    if (memcmp(header.hash, ours, SPCH_HASH_SIZE) != 0)
        return INPUT_FAIL(source->input,
                          "the stream was made by another model, %s (%02x%02x%02x%02x), not %s "
                          "(%02x%02x%02x%02x); name that model with --model",
                          header.model, header.hash[0], header.hash[1], header.hash[2],
                          header.hash[3], speechcodec_model_name(source->model), ours[0], ours[1],
                          ours[2], ours[3]);
    if (!reader->open || header.version != reader->stream.version ||
        header.codebooks != reader->stored_codebooks ||
        header.format.rate != reader->stream.format.rate)
        return start_anew(reader, header);
    reader->waiting = header;
    return 0;
}

/* Every page but the last ends on a frame boundary, so its granule position reveals the rate. */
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

static bool may_conceal(SpchReader *reader, int64_t frames)
{
    return gap_budget_spend(&reader->gaps, reader->source->input,
                            (double)frames * frame_seconds(reader->source->model));
}

/* Returns the number of frames to conceal before the block. */
static int64_t measure_gap(SpchReader *reader, const SpchBlock *block)
{
    const int64_t gap = block->first_frame - reader->next_frame;
    if (gap == 0)
        return 0;
    reader->gaps_start = reader->gaps_end ? reader->gaps_start : reader->next_frame;
    reader->gaps_end = block->first_frame;
    reader->lost_any = true;
    const bool concealed = may_conceal(reader, gap);
    input_warn(reader->source->input, "damaged at %.2f s; the %.2f s that are missing are %s",
               seconds_read(reader), (double)gap * frame_seconds(reader->source->model),
               concealed ? "concealed" : "left out, being too long for the stream's size");
    return concealed ? gap : 0;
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
    const int decoded = block->foreign ? 0 : decode_payload(reader, codes, block, payload);
    /* These two may peek at the input, which invalidates the payload. */
    const int64_t gap = measure_gap(reader, block);
    const int frames =
        block->foreign && may_conceal(reader, block->frames) ? block->frames : decoded;
    const int covered = block->foreign ? block->frames : decoded;
    const bool last = ogg_page_eos(&page->ogg) && covered == block->frames;
    reader->kept_any |= decoded > 0;
    reader->lost_any |= decoded < block->frames;
    if (last && frames == covered)
        set_length(reader, page, gap, block);
    for (int64_t i = -gap; i < frames; i++, reader->delivered++) {
        const bool heard = i >= 0 && !block->foreign;
        if (heard)
            reader->stream.bandwidth = block->bandwidths[i];
        if (sink->frame(sink, heard ? codes + i * block->codebooks : NULL) < 0)
            return -1;
    }
    reader->next_frame = block->first_frame + covered;
    return last ? close_stream(reader, true) : 0;
}

static bool follows(const SpchReader *reader, const SpchBlock *block)
{
    return block->version == reader->stream.version &&
           (block->foreign || block->codebooks == reader->stored_codebooks) &&
           block->first_frame >= reader->next_frame;
}

/* Remembers the page, and returns whether it came before. */
static bool is_repeated(SpchReader *reader, const OggPage *page)
{
    const uint32_t checksum = get_le(page->header + OGG_CHECKSUM_AT, 4);
    uint32_t *known = &reader->checksums[checksum % REMEMBERED_PAGES];
    const bool repeated = *known == checksum;
    *known = checksum;
    return repeated;
}

static int resume_stream(SpchReader *reader)
{
    input_warn(reader->source->input, "goes on after its end was flagged at %.2f s",
               seconds_read(reader));
    reader->open = true;
    reader->delivered = 0;
    reader->stream.length = -1;
    return reader->source->sink->begin(reader->source->sink, &reader->stream);
}

/*
 * A block outside a stream has three causes: a wrong end flag, a repeated or late page of the
 * stream that ended, or a new stream whose header is lost. Only the last comes after damaged bytes.
 */
static int place_stray_block(SpchReader *reader, const OggPage *page, const SpchBlock *block,
                             bool repeated)
{
    if (reader->seen_any && !repeated && reader->next_frame > 0 && follows(reader, block))
        return resume_stream(reader);
    const bool late =
        block->first_frame >= reader->gaps_start && block->first_frame < reader->gaps_end;
    const bool restarts = block->first_frame == 0 && page->skipped > 0;
    return block->foreign || (reader->seen_any && (repeated || late) && !restarts)
               ? 0
               : open_without_header(reader, page, block);
}

/* Opens the stream that a block is part of, if that is not the open one. */
static int place_block(SpchReader *reader, const OggPage *page, const SpchBlock *block)
{
    const bool repeated = is_repeated(reader, page);
    if (!reader->open)
        return place_stray_block(reader, page, block, repeated);
    if (!reader->waiting.version)
        return 0;
    if (!follows(reader, block))
        return start_anew(reader, reader->waiting);
    input_warn(reader->source->input, "skipped a header that does not belong at %.2f s",
               seconds_read(reader));
    reader->waiting.version = 0;
    return 0;
}

static int take_block(SpchReader *reader, const OggPage *page, Bytes packet)
{
    Input *input = reader->source->input;
    SpchBlock block;
    const size_t header_size = spch_get_block_header(&block, packet);
    /*
     * A truncated page has no valid checksum, so it is trusted only if it continues the previous
     * one.
     */
    const int64_t expected = reader->waiting.version ? 0 : reader->next_frame;
    if (page->cut && (header_size == 0 || !reader->open || block.first_frame != expected))
        return 0;
    if (header_size > 0 && place_block(reader, page, &block) < 0)
        return -1;
    if (header_size == 0 || !reader->open || !follows(reader, &block)) {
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
    if (page->skipped > 0 && !reader->open && reader->seen_any)
        input_warn(reader->source->input, "ignored %lld bytes after the end of a stream",
                   (long long)page->skipped);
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
    if (!reader->seen_any || (!reader->kept_any && reader->open))
        return INPUT_FAIL(input, "the stream is truncated or damaged before its first frame");
    if (!reader->kept_any && reader->lost_any)
        return INPUT_FAIL(input, "none of the stream's audio can be played");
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

/* Follows .spch streams page by page, joined, damaged and truncated ones included. */
#include "src/codec/spch_parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define REFUSE(parser, ...)                                                                        \
    (error_describe(&(parser)->context->error, __VA_ARGS__), SPEECHCODEC_BAD_STREAM)

PRINTF_LIKE(2) static void warn(const SpchParser *parser, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const SpeechcodecSource *source = &parser->context->source;
    if (source->warn)
        source->warn(source->context, text);
}

static double seconds_read(const SpchParser *parser)
{
    return (double)parser->delivered * frame_duration(parser->model);
}

static void add_event(SpchParser *parser, SpeechcodecEvent type, double seconds)
{
    parser->events[parser->event_count++] = (SpchEvent){
        .type = type, .model = parser->model, .stream = parser->stream, .seconds = seconds};
}

static void add_frames(SpchParser *parser, int64_t frames, bool coded)
{
    if (frames == 0)
        return;
    parser->events[parser->event_count++] = (SpchEvent){SPEECHCODEC_FRAME,
                                                        parser->model,
                                                        parser->stream,
                                                        parser->began + seconds_read(parser),
                                                        frames,
                                                        coded};
    parser->delivered += frames;
}

static void close_stream(SpchParser *parser, bool complete)
{
    if (!parser->open)
        return;
    parser->lost_any |= !complete;
    if (!complete)
        warn(parser, "truncated, or damaged at its end; kept the first %.2f s",
             seconds_read(parser));
    parser->open = false;
    parser->began += parser->stream.length >= 0
                         ? (double)parser->stream.length / parser->stream.rate
                         : seconds_read(parser);
    add_event(parser, SPEECHCODEC_END, parser->began);
}

static int prepare_compressor(SpchParser *parser)
{
    const SpeechcodecModel *model = parser->model;
    SpchContext *context = parser->context;
    if (context->compressor && context->compressor->coder.model == model)
        return 0;
    speechcodec_compressor_destroy(context->compressor);
    const int result = speechcodec_compressor_create(&context->compressor, model);
    if (result == SPEECHCODEC_BAD_MODEL)
        error_describe(&context->error, "model %s: %s", model->name, model->error.message);
    return result == SPEECHCODEC_NOT_IN_MODEL ? 0 : result;
}

static int open_stream(SpchParser *parser, int version, AudioFormat format, int codebooks)
{
    const int result = prepare_compressor(parser);
    if (result < 0)
        return result;
    if (!valid_codebooks(parser->model, codebooks))
        return REFUSE(parser, "the stream has %d codebooks, too few for its model", codebooks);
    parser->stream = (SpeechcodecStream){version, format.rate, format.channels, codebooks, -1};
    parser->next_frame = parser->delivered = parser->gaps_start = parser->gaps_end = 0;
    gap_budget_note_format(&parser->gaps, format.rate, format.channels);
    parser->open = parser->seen_any = true;
    parser->in_foreign = false;
    add_event(parser, SPEECHCODEC_BEGIN, parser->began);
    return 0;
}

static int start_anew(SpchParser *parser, SpchHeader header, const SpeechcodecModel *model)
{
    parser->waiting.version = 0;
    close_stream(parser, false);
    parser->model = model;
    return open_stream(parser, header.version, header.format, header.codebooks);
}

/* `name` is NULL if the stream's header is lost. Returns NULL for an unknown model. */
static const SpeechcodecModel *find_model(const SpchParser *parser, const uint8_t *id, size_t size,
                                          const char *name)
{
    const SpchContext *context = parser->context;
    if (!context->follows_models)
        return model_has_id(context->model, id, size) ? context->model : NULL;
    const SpeechcodecModel *model = speechcodec_model_find(context->model, id, size);
    if (!model && context->find)
        model = context->find(context->find_context, name);
    return model_has_id(model, id, size) ? model : NULL;
}

static int refuse_model(const SpchParser *parser, const SpchHeader *header)
{
    const SpeechcodecModel *model = parser->context->model;
    const uint8_t *ours = speechcodec_model_hash(model), *theirs = header->hash;
    error_describe(&parser->context->error,
                   "the stream was made by another model, %s (%02x%02x%02x%02x), not %s "
                   "(%02x%02x%02x%02x)",
                   header->model, theirs[0], theirs[1], theirs[2], theirs[3], model->name, ours[0],
                   ours[1], ours[2], ours[3]);
    return SPEECHCODEC_WRONG_MODEL;
}

static bool is_ours(const SpchParser *parser, const Page *page)
{
    return page->serial == spch_serial(speechcodec_model_hash(parser->model));
}

static bool has_type(const Page *page, int type)
{
    return !page->cut && !(page->flags & (OGG_FIRST | OGG_CONTINUED)) && page->body.size > 0 &&
           page->body.bytes[0] == type;
}

static void take_tags(SpchParser *parser, const Page *page)
{
    tags_clear(&parser->tags);
    if (page && has_type(page, SPCH_TAGS))
        tags_unpack(&parser->tags, (Bytes){page->body.bytes + 1, page->body.size - 1});
    if (parser->tags.damaged || parser->tags.overflowed)
        warn(parser, "some of the stream's tags are damaged, and are left out");
}

static void forget_picture(SpchParser *parser)
{
    parser->picture_size = parser->picture_pieces = 0;
    parser->has_picture = false;
}

/* After a lost piece the others are ignored. The gap in the page numbers gives the warning. */
static int take_picture(SpchParser *parser, Bytes packet)
{
    if (packet.size <= PICTURE_HEADER || packet.size > PICTURE_HEADER + PICTURE_PIECE ||
        parser->has_picture || packet.bytes[1] != parser->picture_pieces ||
        parser->picture_pieces == MAX_PICTURE_PIECES)
        return 0;
    const size_t size = packet.size - PICTURE_HEADER;
    uint8_t *grown = realloc(parser->context->picture, parser->picture_size + size);
    if (!grown)
        return SPEECHCODEC_NO_MEMORY;
    parser->context->picture = grown;
    memcpy(grown + parser->picture_size, packet.bytes + PICTURE_HEADER, size);
    parser->picture_size += size;
    parser->has_picture = ++parser->picture_pieces == packet.bytes[2];
    return 0;
}

static int take_header(SpchParser *parser, const Page *page)
{
    SpchHeader header;
    if (page->cut && parser->seen_any) {
        warn(parser, "truncated inside the header of a further stream");
        return 0;
    }
    if (spch_get_header(&header, page, &parser->context->error) < 0)
        return SPEECHCODEC_BAD_STREAM;
    const SpeechcodecModel *model = find_model(parser, header.hash, SPCH_HASH_SIZE, header.model);
    if (!model)
        return refuse_model(parser, &header);
    /* The tags are read ahead, so that they are known when the stream begins. */
    Page next;
    const bool has_next = header.version > 1 && page_parse_next(&next, page, parser->input);
    take_tags(parser, has_next && next.serial == spch_serial(header.hash) ? &next : NULL);
    forget_picture(parser);
    parser->next_page = page->number + 1;
    parser->opus.frames = 0;
    if (!parser->open || model != parser->model || header.version != parser->stream.version ||
        header.codebooks != parser->stream.codebooks || header.format.rate != parser->stream.rate)
        return start_anew(parser, header, model);
    parser->waiting = header;
    return 0;
}

/* Every page but the last ends on a frame boundary, so its granule position reveals the rate. */
static int open_without_header(SpchParser *parser, const Page *page, const SpchBlock *block)
{
    const double seconds =
        (double)(block->first_frame + block->frames) * frame_duration(parser->model);
    const double rate = round((double)page->granule / seconds);
    const bool known = !(page->flags & OGG_LAST) && rate >= MIN_RATE && rate <= MAX_RATE;
    const int channels = parser->model->properties[SPEECHCODEC_CHANNELS];
    warn(parser, "the stream's header is damaged or missing; taking it for %s",
         channels == 1 ? "mono" : "stereo");
    return open_stream(
        parser, block->version,
        (AudioFormat){known ? (int)rate : parser->model->properties[SPEECHCODEC_RATE], channels},
        block->codebooks);
}

/* Returns the number of frames recovered. */
static int decode_codes(SpchParser *parser, uint16_t *codes, int count, int codebooks, bool packed,
                        Bytes payload)
{
    SpeechcodecCompressor *compressor = parser->context->compressor;
    if (!packed)
        return compressor ? speechcodec_decompress(compressor, codes, count, codebooks,
                                                   payload.bytes, payload.size)
                          : 0;
    const size_t size = SPEECHCODEC_PACKET_SIZE(codebooks);
    int frames = 0;
    for (; frames < count && (frames + 1) * size <= payload.size; frames++)
        speechcodec_unpack(codes + frames * codebooks, payload.bytes + frames * size, codebooks);
    return frames;
}

static bool decode_right(SpchParser *parser, const SpchBlock *block, Bytes payload)
{
    const size_t codebooks = block->codebooks;
    uint16_t *codes = parser->right_codes;
    int count = 0;
    for (int i = 0; i < block->frames; i++)
        count += block->layouts[i] == SPCH_SPLIT;
    const bool packed = payload.size == count * SPEECHCODEC_PACKET_SIZE(codebooks);
    if (decode_codes(parser, codes, count, block->codebooks, packed, payload) < count)
        return false;
    for (int i = block->frames - 1; i >= 0; i--)
        if (block->layouts[i] == SPCH_SPLIT)
            memmove(codes + i * codebooks, codes + --count * codebooks, codebooks * sizeof *codes);
    return true;
}

static int decode_payload(SpchParser *parser, const SpchBlock *block, Bytes payload)
{
    const size_t right = block->right_size;
    if (right > payload.size ||
        (block->stereo && !decode_right(parser, block, (Bytes){payload.bytes, right})))
        return 0;
    return decode_codes(parser, parser->codes, block->frames, block->codebooks, block->packed,
                        (Bytes){payload.bytes + right, payload.size - right});
}

static bool may_conceal(SpchParser *parser, int64_t frames)
{
    return gap_budget_spend(&parser->gaps, parser->input,
                            (double)frames * frame_duration(parser->model));
}

/* Returns the number of frames to conceal before the block. */
static int64_t measure_gap(SpchParser *parser, const SpchBlock *block)
{
    const int64_t gap = block->first_frame - parser->next_frame;
    if (gap == 0 && parser->lost_page && block->version > 1)
        warn(parser, "damaged at %.2f s; %s lost, but no speech", seconds_read(parser),
             block->first_frame == 0 ? "its tags, its picture or the music kept there are"
                                     : "any music kept there is");
    parser->lost_page = false;
    if (gap == 0)
        return 0;
    parser->gaps_start = parser->gaps_end ? parser->gaps_start : parser->next_frame;
    parser->gaps_end = block->first_frame;
    parser->lost_any = true;
    const bool concealed = may_conceal(parser, gap);
    warn(parser, "damaged at %.2f s; the %.2f s that are missing are %s", seconds_read(parser),
         (double)gap * frame_duration(parser->model),
         concealed ? "concealed" : "left out, being too long for the stream's size");
    return concealed ? gap : 0;
}

/* The last page's granule position says how much of the last frame is padding. */
static void set_length(SpchParser *parser, const Page *page, int64_t gap, const SpchBlock *block)
{
    const SpeechcodecModel *model = parser->model;
    const int rate = parser->stream.rate;
    const int64_t granule = page->granule, covered = speechcodec_frames_to_samples(
                                               model, block->first_frame + block->frames, rate);
    if (granule >= 0 && ends_in_last_frame(model, granule, covered, rate)) {
        const int64_t length =
            speechcodec_frames_to_samples(model, parser->delivered + gap + block->frames, rate) -
            (covered - granule);
        parser->stream.length = length > 0 ? length : 0;
    }
}

static bool is_skipped(const SpchParser *parser, const Page *page, const SpchBlock *block)
{
    /* The gap before it may be concealed or left out, so this allows for the later time. */
    const int64_t end = parser->delivered + block->first_frame - parser->next_frame + block->frames;
    return parser->skip_until > 0 && !page->cut &&
           frames_between(parser->model, parser->began, parser->skip_until) > (double)end;
}

static void play_block(SpchParser *parser, const Page *page, const SpchBlock *block, Bytes payload)
{
    const bool skipped = is_skipped(parser, page, block);
    const int decoded = block->foreign ? 0
                        : skipped      ? block->frames
                                       : decode_payload(parser, block, payload);
    /* These two may peek at the input, which invalidates the payload. */
    const int64_t gap = measure_gap(parser, block);
    const int frames =
        block->foreign && may_conceal(parser, block->frames) ? block->frames : decoded;
    const int covered = block->foreign ? block->frames : decoded;
    const bool last = page->flags & OGG_LAST && covered == block->frames;
    parser->kept_any |= decoded > 0;
    parser->lost_any |= decoded < block->frames;
    if (last && frames == covered)
        set_length(parser, page, gap, block);
    parser->block = *block;
    parser->has_opus =
        parser->opus.frames == block->frames && parser->opus.first_frame == block->first_frame;
    add_frames(parser, gap, false);
    add_frames(parser, frames, !block->foreign && !skipped);
    parser->next_frame = block->first_frame + covered;
    if (last)
        close_stream(parser, true);
}

static bool follows(const SpchParser *parser, const SpchBlock *block)
{
    return block->version == parser->stream.version &&
           (block->foreign || block->codebooks == parser->stream.codebooks) &&
           block->first_frame >= parser->next_frame;
}

/* Remembers the page, and returns whether it came before. */
static bool is_repeated(SpchParser *parser, const Page *page)
{
    const uint32_t checksum = page->checksum;
    uint32_t *known = &parser->checksums[checksum % REMEMBERED_PAGES];
    const bool repeated = *known == checksum;
    *known = checksum;
    return repeated;
}

static int resume_stream(SpchParser *parser)
{
    warn(parser, "goes on after its end was flagged at %.2f s", seconds_read(parser));
    parser->open = true;
    parser->delivered = 0;
    parser->stream.length = -1;
    add_event(parser, SPEECHCODEC_BEGIN, parser->began);
    return 0;
}

/*
 * A block outside a stream has three causes: a wrong end flag, a repeated or late page of the
 * stream that ended, or a new stream whose header is lost. Only the last comes after damaged bytes.
 */
static int place_stray_block(SpchParser *parser, const Page *page, const SpchBlock *block,
                             bool repeated)
{
    if (parser->seen_any && !repeated && parser->next_frame > 0 && follows(parser, block))
        return resume_stream(parser);
    const bool late =
        block->first_frame >= parser->gaps_start && block->first_frame < parser->gaps_end;
    const bool restarts = block->first_frame == 0 && parser->junk > 0;
    return block->foreign || (parser->seen_any && (repeated || late) && !restarts)
               ? 0
               : open_without_header(parser, page, block);
}

/* Opens the stream that a block is part of, if that is not the open one. */
static int place_block(SpchParser *parser, const Page *page, const SpchBlock *block)
{
    const bool repeated = is_repeated(parser, page);
    if (!parser->open)
        return place_stray_block(parser, page, block, repeated);
    if (!parser->waiting.version)
        return 0;
    if (!follows(parser, block))
        return start_anew(parser, parser->waiting, parser->model);
    warn(parser, "skipped a header that does not belong at %.2f s", seconds_read(parser));
    parser->waiting.version = 0;
    parser->lost_page = false;
    return 0;
}

static int take_block(SpchParser *parser, const Page *page, Bytes packet)
{
    SpchBlock block;
    const size_t header_size = spch_get_block_header(&block, packet);
    /*
     * A truncated page has no valid checksum, so it is trusted only if it continues the previous
     * one.
     */
    const int64_t expected = parser->waiting.version ? 0 : parser->next_frame;
    if (page->cut && (header_size == 0 || !parser->open || block.first_frame != expected))
        return 0;
    const int placed = header_size > 0 ? place_block(parser, page, &block) : 0;
    if (placed < 0)
        return placed;
    if (header_size == 0 || !parser->open || !follows(parser, &block)) {
        warn(parser, "skipped a block that does not belong at %.2f s", seconds_read(parser));
        return 0;
    }
    if (block.foreign && !parser->in_foreign)
        warn(parser,
             "the audio from %.2f s is of a kind that is newer than this program, and "
             "is not played; upgrade speechd",
             seconds_read(parser));
    parser->in_foreign = block.foreign;
    play_block(parser, page, &block,
               (Bytes){packet.bytes + header_size, packet.size - header_size});
    return 0;
}

static void take_opus(SpchParser *parser, Bytes packet)
{
    packet.bytes = memcpy(parser->opus_bytes, packet.bytes, packet.size);
    if (!spch_get_opus(&parser->opus, packet))
        warn(parser, "the music kept at %.2f s is damaged, and is lost", seconds_read(parser));
}

/* Only packets that may be skipped run on over further pages. */
static int take_packet(SpchParser *parser, const Page *page)
{
    const Bytes packet = page->body;
    const bool extensible = !parser->open || parser->stream.version > 1;
    parser->lost_page |= parser->open && page->number > parser->next_page;
    if (!parser->open || page->number >= parser->next_page)
        parser->next_page = page->number + 1;
    if (extensible && has_type(page, SPCH_PICTURE))
        return take_picture(parser, packet);
    if (extensible && has_type(page, SPCH_OPUS))
        take_opus(parser, packet);
    else if (!parser->open && has_type(page, SPCH_TAGS))
        take_tags(parser, page);
    return extensible && (page->flags & OGG_CONTINUED || spch_is_ignorable(packet))
               ? 0
               : take_block(parser, page, packet);
}

/*
 * A page with another known model's serial number starts a stream whose header is lost, unless the
 * open stream goes on after it. This may parse `page` anew.
 */
static void follow_serial(SpchParser *parser, Page *page)
{
    uint8_t id[sizeof page->serial];
    put_le(id, page->serial, sizeof id);
    const SpeechcodecModel *model = find_model(parser, id, sizeof id, NULL);
    if (!model)
        return;
    Page next;
    const bool stray = parser->open && page_parse_next(&next, page, parser->input) &&
                       is_ours(parser, &next) && !(next.flags & OGG_FIRST);
    page_parse(page, parser->input);
    if (stray)
        return;
    close_stream(parser, false);
    parser->model = model;
    parser->next_frame = parser->gaps_start = parser->gaps_end = 0;
    parser->waiting.version = parser->opus.frames = 0;
    memset(parser->checksums, 0, sizeof parser->checksums);
    forget_picture(parser);
    tags_clear(&parser->tags);
}

static int take_page(SpchParser *parser, Page *page)
{
    if (parser->junk > 0 && !parser->open && parser->seen_any)
        warn(parser, "ignored %lld bytes after the end of a stream", (long long)parser->junk);
    if (page->flags & OGG_FIRST && page_starts_with(page, SPCH_MAGIC))
        return take_header(parser, page);
    if (!is_ours(parser, page) && !page->cut && !(page->flags & OGG_FIRST))
        follow_serial(parser, page);
    if (is_ours(parser, page) && !(page->flags & OGG_FIRST))
        return take_packet(parser, page);
    if (!page->cut)
        warn(parser, "skipped a page of some other stream");
    return 0;
}

static int take_end(SpchParser *parser)
{
    if (!parser->seen_any || (!parser->kept_any && parser->open))
        return REFUSE(parser, "the stream is truncated or damaged before its first frame");
    if (!parser->kept_any && parser->lost_any)
        return REFUSE(parser, "none of the stream's audio can be played");
    if (!parser->open && parser->junk > 0)
        warn(parser, "ignored %lld bytes after the end of the stream", (long long)parser->junk);
    close_stream(parser, false);
    return 0;
}

int spch_parse(SpchParser *parser, Page *page, Lookahead input, int64_t junk)
{
    parser->event_count = 0;
    parser->input = input;
    parser->junk = junk;
    if (parser->has_opus)
        parser->opus.frames = 0;
    parser->has_opus = false;
    return page ? take_page(parser, page) : take_end(parser);
}

/* Writes a .spch stream, one packet to a page. */
#include <stdio.h>
#include <stdlib.h>

#include "src/codec/internal.h"
#include "src/container/spch.h"
#include "src/container/tags.h"

enum { MAX_PAYLOAD = SPCH_MAX_BLOCK_FRAMES * SPEECHCODEC_PACKET_SIZE(SPEECHCODEC_MAX_CODEBOOKS) };

_Static_assert(SPCH_MAX_CODEBOOKS == SPEECHCODEC_MAX_CODEBOOKS &&
                   SPCH_MAX_BLOCK_FRAMES == SPEECHCODEC_MAX_BLOCK_FRAMES &&
                   SPCH_CENTRE == SPEECHCODEC_FULL_BALANCE &&
                   SPCH_MAX_OPUS == SPEECHCODEC_MAX_OPUS_SIZE &&
                   MAX_TAG_BYTES == SPEECHCODEC_MAX_TAG_BYTES &&
                   MAX_PICTURE_PIECES * PICTURE_PIECE == SPEECHCODEC_MAX_PICTURE_SIZE,
               "the format's limits are the library's");

struct SpeechcodecWriter {
    const SpeechcodecModel *model;
    SpeechcodecCompressor *compressor; /* NULL for a model without heads */
    SpeechcodecWrite write;
    void *context;
    bool open, failed;
    int rate;
    uint32_t pages;
    SpchBlock block;
    int64_t frames; /* lost ones included */
    uint16_t codes[SPCH_MAX_BLOCK_FRAMES * SPEECHCODEC_MAX_CODEBOOKS];
    uint16_t right_codes[SPCH_MAX_BLOCK_FRAMES * SPEECHCODEC_MAX_CODEBOOKS];
    int right_frames;
    int64_t granule;        /* of the latest block */
    Tags tags;              /* until they are written */
    SpchOpus opus;          /* without frames, unless one of the block's has a packet */
    SpeechcodecExtras next; /* its packet is in `next_opus` */
    uint8_t next_opus[SPCH_MAX_OPUS], opus_bytes[SPCH_BLOCK_FRAMES][SPCH_MAX_OPUS];
    uint8_t packet[OGG_MAX_PACKET];
};

/* After a failure nothing more is written, so that the output is only ever cut short. */
static int write_page(SpeechcodecWriter *writer, Page page)
{
    uint8_t header[OGG_MAX_HEADER];
    page.serial = spch_serial(writer->model->hash);
    page.number = writer->pages++;
    writer->failed = writer->failed ||
                     writer->write(writer->context, header, page_put_header(header, &page)) < 0 ||
                     writer->write(writer->context, page.body.bytes, page.body.size) < 0;
    return writer->failed ? SPEECHCODEC_IO_ERROR : SPEECHCODEC_OK;
}

int speechcodec_writer_begin(SpeechcodecWriter *writer, const SpeechcodecStream *stream)
{
    if (!writer || writer->open || !stream ||
        (stream->version != 0 && stream->version != SPCH_VERSION) ||
        !valid_codebooks(writer->model, stream->codebooks) ||
        !is_valid_format((AudioFormat){stream->rate, stream->channels}))
        return SPEECHCODEC_BAD_ARGUMENT;
    SpchHeader header = {.codebooks = stream->codebooks,
                         .format = {stream->rate, stream->channels}};
    memcpy(header.hash, writer->model->hash, SPCH_HASH_SIZE);
    snprintf(header.model, sizeof header.model, "%s", writer->model->name);
    writer->open = true;
    writer->rate = stream->rate;
    writer->block = (SpchBlock){.codebooks = stream->codebooks};
    writer->granule = writer->frames = writer->pages = 0;
    writer->next = (SpeechcodecExtras){0};
    uint8_t bytes[SPCH_MAX_HEADER];
    return write_page(writer,
                      (Page){.flags = OGG_FIRST, .body = {bytes, spch_put_header(bytes, &header)}});
}

/* Returns the size. It is packed unless range coding takes `saved` bytes fewer. */
static int put_codes(SpeechcodecWriter *writer, uint8_t *payload, const uint16_t *codes, int frames,
                     int saved, bool *packed)
{
    const int codebooks = writer->block.codebooks,
              packed_size = frames * SPEECHCODEC_PACKET_SIZE(codebooks);
    const int size = speechcodec_compress(writer->compressor, payload, packed_size - saved, codes,
                                          frames, codebooks);
    *packed = size < 0;
    for (int i = 0; *packed && i < frames; i++)
        payload += speechcodec_pack(payload, codes + i * codebooks, codebooks);
    return *packed ? packed_size : size;
}

/* The right channel has no flag: it is packed if it has the size for that. */
static size_t put_block(SpeechcodecWriter *writer)
{
    SpchBlock *block = &writer->block;
    uint8_t payload[2 * MAX_PAYLOAD];
    bool packed;
    block->right_size = writer->right_frames ? put_codes(writer, payload, writer->right_codes,
                                                         writer->right_frames, 1, &packed)
                                             : 0;
    const size_t size =
        block->right_size + put_codes(writer, payload + block->right_size, writer->codes,
                                      block->frames, 0, &block->packed);
    uint8_t *start = writer->packet + spch_put_block_header(writer->packet, block);
    return put_bytes(start, payload, size) - writer->packet;
}

int speechcodec_writer_add_tag(SpeechcodecWriter *writer, const char *tag)
{
    if (!writer || !writer->open || writer->frames > 0 || writer->pages > 1 || !tag)
        return SPEECHCODEC_BAD_ARGUMENT;
    writer->tags.overflowed = false;
    if (tags_add_pair(&writer->tags, text_of(tag)))
        return SPEECHCODEC_OK;
    return writer->tags.overflowed ? SPEECHCODEC_BUFFER_TOO_SMALL : SPEECHCODEC_BAD_ARGUMENT;
}

int speechcodec_writer_add_opus(SpeechcodecWriter *writer, const uint8_t *packet, size_t size)
{
    if (!writer || !writer->open || !packet || size > SPCH_MAX_OPUS)
        return SPEECHCODEC_BAD_ARGUMENT;
    memcpy(writer->next_opus, packet, size);
    writer->next.opus_size = size;
    return SPEECHCODEC_OK;
}

int speechcodec_writer_add_extras(SpeechcodecWriter *writer, const SpeechcodecExtras *extras)
{
    if (!writer || !writer->open || !extras || !valid_extras(extras, writer->block.codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    writer->next = *extras;
    return extras->opus ? speechcodec_writer_add_opus(writer, extras->opus, extras->opus_size) : 0;
}

/* Writes what goes before a block. A failure shows when the block is written. */
static void write_side_pages(SpeechcodecWriter *writer)
{
    Page page = {.granule = writer->granule, .body.bytes = writer->packet};
    if (writer->tags.count > 0) {
        page.body.size = 1 + tags_pack(put_le(writer->packet, SPCH_TAGS, 1), &writer->tags);
        write_page(writer, page);
    }
    if (writer->opus.frames > 0) {
        writer->opus.frames = writer->block.frames;
        writer->opus.first_frame = writer->block.first_frame;
        page.body.size = spch_put_opus(writer->packet, &writer->opus);
        write_page(writer, page);
    }
    tags_clear(&writer->tags);
    writer->opus.frames = 0;
}

int speechcodec_writer_add_picture(SpeechcodecWriter *writer, const uint8_t *block, size_t size)
{
    if (!writer || !writer->open || writer->frames > 0 || writer->pages > 1 || !block ||
        size == 0 || size > SPEECHCODEC_MAX_PICTURE_SIZE)
        return SPEECHCODEC_BAD_ARGUMENT;
    write_side_pages(writer);
    const size_t count = (size + PICTURE_PIECE - 1) / PICTURE_PIECE;
    for (size_t i = 0; i < count; i++) {
        const uint8_t header[PICTURE_HEADER] = {SPCH_PICTURE, i, count};
        const uint8_t *end =
            put_bytes(put_bytes(writer->packet, header, sizeof header), block + i * PICTURE_PIECE,
                      i + 1 < count ? PICTURE_PIECE : size - i * PICTURE_PIECE);
        write_page(writer, (Page){.body = {writer->packet, end - writer->packet}});
    }
    return writer->failed ? SPEECHCODEC_IO_ERROR : SPEECHCODEC_OK;
}

/* A block with Opus is ended once it has SPCH_BLOCK_FRAMES, so it has no more packets. */
static void note_opus(SpeechcodecWriter *writer, int index)
{
    const size_t size = writer->next.opus_size;
    writer->opus.packets[index] = (Bytes){
        memcpy(writer->opus_bytes[index % SPCH_BLOCK_FRAMES], writer->next_opus, size), size};
    if (size > 0)
        writer->opus.frames = index + 1;
}

static void note_layout(SpeechcodecWriter *writer)
{
    SpchBlock *block = &writer->block;
    const SpeechcodecFrame *right = &writer->next.right;
    block->layouts[block->frames] =
        right->codebooks ? SPCH_SPLIT : SPCH_CENTRE + writer->next.balance;
    block->stereo |= block->layouts[block->frames] != SPCH_CENTRE;
    if (right->codebooks)
        memcpy(writer->right_codes + writer->right_frames++ * block->codebooks, right->codes,
               block->codebooks * sizeof *right->codes);
}

static int write_block(SpeechcodecWriter *writer, int flags, int64_t end)
{
    write_side_pages(writer);
    writer->granule = end;
    const Bytes body = {writer->packet, put_block(writer)};
    writer->block.frames = writer->right_frames = 0;
    writer->block.stereo = false;
    return write_page(writer, (Page){.flags = flags, .granule = end, .body = body});
}

/* With few codebooks a block is longer, so that its page's header stays a twentieth of it. */
static bool is_full(const SpeechcodecWriter *writer)
{
    const int codebooks = writer->block.codebooks;
    const bool usual = !writer->model->family->long_blocks || writer->opus.frames > 0;
    return writer->block.frames >= SPCH_BLOCK_FRAMES * (usual || codebooks > 9 ? 1
                                                        : codebooks > 6        ? 2
                                                                               : 3);
}

static int64_t samples_covered(const SpeechcodecWriter *writer)
{
    return speechcodec_frames_to_samples(writer->model, writer->frames, writer->rate);
}

/* A decoder has no use for changes within the band that the codes hold, so they are not stored. */
static void note_bandwidth(SpchBlock *block, int bandwidth)
{
    int *noted = block->bandwidths;
    noted[block->frames] = bandwidth;
    for (int i = block->frames - 1;
         i >= 0 && noted[i] > 0 && noted[i] < bandwidth && bandwidth <= SPEECH_RATE / 2; i--)
        noted[i] = bandwidth;
}

/* A full block waits for one more frame, so that the last frame is always on the last page. */
static int write_frame(SpeechcodecWriter *writer, const SpeechcodecFrame *frame)
{
    SpchBlock *block = &writer->block;
    if ((frame->codebooks ? is_full(writer) : block->frames > 0) &&
        write_block(writer, 0, samples_covered(writer)) < 0)
        return SPEECHCODEC_IO_ERROR;
    writer->frames++;
    if (frame->codebooks) {
        const int hertz =
            frame->bandwidth < SPCH_MAX_BANDWIDTH ? frame->bandwidth : SPCH_MAX_BANDWIDTH;
        note_bandwidth(block, (hertz + BANDWIDTH_STEP - 1) / BANDWIDTH_STEP * BANDWIDTH_STEP);
        note_opus(writer, block->frames);
        note_layout(writer);
        memcpy(writer->codes + block->frames++ * block->codebooks, frame->codes,
               block->codebooks * sizeof *frame->codes);
    }
    writer->next = (SpeechcodecExtras){0};
    block->first_frame = writer->frames - block->frames;
    return SPEECHCODEC_OK;
}

int speechcodec_write(SpeechcodecWriter *writer, const SpeechcodecFrame *frames, size_t count)
{
    if (!writer || !writer->open || !valid_frames(frames, count, writer->block.codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    int result = writer->failed ? SPEECHCODEC_IO_ERROR : SPEECHCODEC_OK;
    for (size_t i = 0; i < count && result == 0; i++)
        result = write_frame(writer, &frames[i]);
    return result;
}

int speechcodec_writer_end(SpeechcodecWriter *writer, int64_t length)
{
    if (!writer || !writer->open)
        return SPEECHCODEC_BAD_ARGUMENT;
    const int64_t covered = samples_covered(writer);
    if (length >= 0 && !ends_in_last_frame(writer->model, length, covered, writer->rate))
        return SPEECHCODEC_BAD_ARGUMENT;
    writer->open = false;
    return write_block(writer, OGG_LAST, length >= 0 ? length : covered);
}

int speechcodec_writer_create(SpeechcodecWriter **result, const SpeechcodecModel *model,
                              SpeechcodecWrite write, void *context)
{
    if (!result || !model || !write)
        return SPEECHCODEC_BAD_ARGUMENT;
    *result = NULL;
    SpeechcodecWriter *writer = calloc(1, sizeof *writer);
    int status = writer ? model_load(model, PART_ID) : SPEECHCODEC_NO_MEMORY;
    if (status == 0 && model->properties[SPEECHCODEC_HAS_HEADS])
        status = speechcodec_compressor_create(&writer->compressor, model);
    if (status < 0) {
        free(writer);
        return status;
    }
    writer->model = model;
    writer->write = write;
    writer->context = context;
    *result = writer;
    return SPEECHCODEC_OK;
}

void speechcodec_writer_destroy(SpeechcodecWriter *writer)
{
    if (writer)
        speechcodec_compressor_destroy(writer->compressor);
    free(writer);
}

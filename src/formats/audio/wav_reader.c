/*
 * WAV and RF64. A program that writes to a pipe, or that crashed, cannot put the true size in the
 * header, so the size is only a hint: the audio ends where a chunk, another file or the input does.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "dsp/bytes.h"
#include "src/base/words.h"
#include "src/formats/audio/ffmpeg.h"
#include "src/formats/audio/reader.h"
#include "src/formats/audio/sndfile_io.h"
#include "src/formats/joins.h"
#include "src/formats/tags/metadata.h"

enum { CHUNK_HEADER = 8, FILE_HEADER = 12, HEADERS = 28, MAX_BLOCK = 0xFFFF };
enum { TAG_PCM = 1, TAG_FLOAT = 3, TAG_ALAW = 6, TAG_MULAW = 7, TAG_MP3 = 0x55 };
enum { TAG_EXTENSIBLE = 0xFFFE };
enum {
    WAV_MAX_FORMAT = 8192,
    WAV_BATCH = 8192, /* bytes decoded at once, plus at most one block */
    WAV_PREROLL = 1024,
};

/*
 * A streaming decoder for WAV's compressed encodings (mu-law, A-law, ADPCM, GSM). It wraps each
 * batch of blocks in a small WAV file in memory, with correct sizes, for libsndfile to decode.
 */
typedef struct {
    int tag;
    size_t size;           /* of a block */
    int64_t stated_frames; /* by the fact chunk, which leaves out the last block's padding */
    size_t format_size;
    uint8_t format[WAV_MAX_FORMAT];

    int64_t frames;
    /* The latest blocks. They are decoded again first, because GSM carries state between blocks. */
    size_t preroll_size;
    uint8_t preroll[WAV_PREROLL];
} WavBlocks;

typedef struct {
    FilePart part;
    uint8_t bytes[HEADERS + WAV_MAX_FORMAT + WAV_PREROLL + WAV_BATCH + 2 * MAX_BLOCK];
} MemoryFile;

/* Returns the number of blocks in the file, after padding a partial one with zeros. */
static size_t wrap_batch(MemoryFile *file, const WavBlocks *blocks, const uint8_t *bytes,
                         size_t size)
{
    const size_t format_size = blocks->format_size + blocks->format_size % 2;
    const size_t count = (blocks->preroll_size + size + blocks->size - 1) / blocks->size;
    const size_t data_size = count * blocks->size;
    file->part =
        (FilePart){.size = (sf_count_t)(HEADERS + format_size + data_size), .bytes = file->bytes};
    uint8_t *at = put_le(put_bytes(file->bytes, "RIFF", 4), file->part.size - 8, 4);
    at = put_bytes(put_le(put_bytes(at, "WAVEfmt ", 8), format_size, 4), blocks->format,
                   format_size);
    at = put_le(put_bytes(at, "data", 4), data_size, 4);
    at = put_bytes(put_bytes(at, blocks->preroll, blocks->preroll_size), bytes, size);
    memset(at, 0, file->bytes + file->part.size - at);
    return count;
}

/* libsndfile would open MP3 in WAV, but MP3 frames are not aligned to the blocks. */
static bool wav_blocks_supported(const WavBlocks *blocks)
{
    static const uint8_t zero;
    if (blocks->size == 0 || blocks->tag == TAG_MP3)
        return false;
    MemoryFile file;
    wrap_batch(&file, blocks, &zero, 1);
    SNDFILE *sound = part_open(&file.part, &(SF_INFO){0}, NULL);
    return sound && sf_close(sound) == 0;
}

static int deliver_range(SNDFILE *sound, AudioReader *reader, int64_t first, int64_t end)
{
    for (int64_t at = 0, got = 1; at < end && got > 0; at += got) {
        float samples[AUDIO_PIECE * MAX_CHANNELS];
        const int64_t wanted = (at < first ? first : end) - at;
        got = sf_readf_float(sound, samples, wanted < AUDIO_PIECE ? wanted : AUDIO_PIECE);
        if (at >= first && got > 0 && reader_deliver(reader, samples, got) < 0)
            return -1;
    }
    return 0;
}

static void keep_preroll(WavBlocks *blocks, const MemoryFile *file, size_t count)
{
    const size_t fitting = WAV_PREROLL / blocks->size;
    blocks->preroll_size = (count < fitting ? count : fitting) * blocks->size;
    memcpy(blocks->preroll, file->bytes + file->part.size - blocks->preroll_size,
           blocks->preroll_size);
}

/* Block codecs such as ADPCM state their frames per block in the format chunk. */
static int64_t frames_per_block(const WavBlocks *blocks, const SF_INFO *info, size_t count)
{
    const bool stated =
        blocks->tag != TAG_ALAW && blocks->tag != TAG_MULAW && blocks->format_size >= 20;
    const int64_t measured = info->frames / (int64_t)count,
                  claimed = (int64_t)get_le(blocks->format + 18, 2);
    return stated && claimed > 0 && claimed < measured ? claimed : measured;
}

/* `size` is whole blocks, except at the end. `last` means that the stated data size ends here. */
static int wav_blocks_decode(WavBlocks *blocks, AudioReader *reader, const uint8_t *bytes,
                             size_t size, bool last)
{
    if (size == 0)
        return 0;
    MemoryFile file;
    const size_t count = wrap_batch(&file, blocks, bytes, size);
    SF_INFO info = {0};
    SNDFILE *sound = part_open(&file.part, &info, NULL);
    if (!sound || info.channels != reader->format.channels) {
        if (sound)
            sf_close(sound);
        return INPUT_FAIL(reader->input, "the WAV encoding 0x%04X is damaged or not supported",
                          blocks->tag);
    }
    const int64_t per_block = frames_per_block(blocks, &info, count);
    const int64_t first = (int64_t)(blocks->preroll_size / blocks->size) * per_block;
    int64_t frames = (int64_t)size * per_block / (int64_t)blocks->size;
    const int64_t padding = blocks->frames + frames - blocks->stated_frames;
    if (last && padding > 0 && padding <= frames && padding < 2 * per_block)
        frames -= padding;
    const int result = deliver_range(sound, reader, first, first + frames);
    sf_close(sound);
    blocks->frames += frames;
    keep_preroll(blocks, &file, count);
    return result;
}

#define UNKNOWN INT64_MAX

typedef struct {
    AudioReader *reader;
    Input *input;
    int64_t riff_end, data_size;
    int64_t long_data_size; /* from RF64's ds64 chunk, or 0 */
    enum { AS_PCM, BY_SNDFILE, BY_FFMPEG } decoding;
    SampleScale scale;
    FfmpegDecoder decoder;
    bool cut, has_last_tags;
    WavBlocks blocks;
} Wav;

static bool is_placeholder(int64_t size)
{
    return size == 0 || (size >= 0x7FFF0000 && size <= 0x800000FF) ||
           (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

/* Returns false for anything but plain samples. */
static bool choose_encoding(Wav *wav, int channels, bool extensible)
{
    WavBlocks *blocks = &wav->blocks;
    const int bits = (int)get_le(blocks->format + 14, 2), least = (bits + 7) / 8;
    /* A plausible block alignment gives the container size, as for 24-bit samples stored in 32. */
    const int size = channels > 0 && (int)blocks->size / channels == 4 && least == 3 ? 4 : least;
    if (blocks->tag == TAG_PCM && size >= 1 && size <= 4)
        wav->scale.encoding = (PcmEncoding)(PCM_U8 + size - 1);
    else if (blocks->tag == TAG_FLOAT && (size == 4 || size == 8))
        wav->scale.encoding = size == 4 ? PCM_F32 : PCM_F64;
    else
        return false;
    const int valid = extensible ? (int)get_le(blocks->format + 18, 2) : bits;
    wav->scale.claim = valid != 24 && bits != 24 ? CLAIM_32_BITS
                       : extensible              ? CLAIM_HIGH_24_BITS
                                                 : CLAIM_24_BITS;
    blocks->size = (size_t)size * channels;
    return true;
}

static int read_format(Wav *wav, int64_t size)
{
    WavBlocks *blocks = &wav->blocks;
    uint8_t *chunk = blocks->format;
    blocks->format_size = size < WAV_MAX_FORMAT ? (size_t)size : WAV_MAX_FORMAT;
    if (size < 16 || input_peek(wav->input, blocks->format_size).size < blocks->format_size)
        return INPUT_FAIL(wav->input, "the WAV format chunk is truncated");
    memcpy(chunk, input_peek(wav->input, 0).bytes, blocks->format_size);
    const int channels = (int)get_le(chunk + 2, 2);
    const bool extensible = get_le(chunk, 2) == TAG_EXTENSIBLE && size >= 26;
    blocks->size = get_le(chunk + 12, 2);
    blocks->tag = (int)get_le(extensible ? chunk + 24 : chunk, 2);
    wav->decoding = choose_encoding(wav, channels, extensible) ? AS_PCM
                    : wav_blocks_supported(blocks)             ? BY_SNDFILE
                                                               : BY_FFMPEG;
    if (wav->decoding != BY_FFMPEG)
        return reader_begin(wav->reader, "wav", (int64_t)get_le(chunk + 4, 4), channels);
    blocks->size = 1;
    return 0;
}

/* Not every writer pads an odd chunk as it should. */
static void skip_padding(Input *input, int64_t size)
{
    const Bytes next = input_peek(input, size % 2);
    if (size % 2 && next.size > 0 && !isalpha(next.bytes[0]))
        input_skip(input, 1);
}

static int sample_rate(const Wav *wav)
{
    return (int)get_le(wav->blocks.format + 4, 3);
}

static int read_chunk(Wav *wav, const uint8_t *name, int64_t size)
{
    const Bytes body = input_peek(wav->input, size < 16 ? (size_t)size : 16);
    if (memcmp(name, "ds64", 4) == 0 && size >= 16 && body.size >= 16)
        wav->long_data_size = (int64_t)(get_le(body.bytes + 8, 8) % (1ULL << 62));
    if (memcmp(name, "fact", 4) == 0 && size >= 4 && body.size >= 4)
        wav->blocks.stated_frames = (int64_t)get_le(body.bytes, 4);
    if (memcmp(name, "fmt ", 4) == 0 && read_format(wav, size) < 0)
        return -1;
    chunk_peek_tags(wav->input, name, size, sample_rate(wav));
    input_skip(wav->input, size);
    skip_padding(wav->input, size);
    return 0;
}

static int read_header(Wav *wav)
{
    uint8_t header[FILE_HEADER] = {0};
    input_read(wav->input, header, FILE_HEADER);
    const int64_t riff_size = (int64_t)get_le(header + 4, 4);
    wav->riff_end = is_placeholder(riff_size) ? 0 : wav->input->position + riff_size - 4;
    while (input_read(wav->input, header, CHUNK_HEADER) == CHUNK_HEADER) {
        const int64_t size = (int64_t)get_le(header + 4, 4);
        if (memcmp(header, "data", 4) == 0) {
            wav->data_size = wav->long_data_size    ? wav->long_data_size
                             : is_placeholder(size) ? UNKNOWN
                                                    : size;
            return wav->blocks.size
                       ? 0
                       : INPUT_FAIL(wav->input,
                                    "the WAV file has no format chunk before its audio");
        }
        if (read_chunk(wav, header, size) < 0)
            return -1;
    }
    return INPUT_FAIL(wav->input, "the WAV file is truncated before its audio begins");
}

static int decode(Wav *wav, size_t size, int64_t left)
{
    const Bytes bytes = {input_peek(wav->input, 0).bytes, size};
    switch (wav->decoding) {
    case AS_PCM:
        return scale_deliver(&wav->scale, wav->reader, size / wav->blocks.size, left);
    case BY_SNDFILE:
        return wav_blocks_decode(&wav->blocks, wav->reader, bytes.bytes, size,
                                 left == (int64_t)size);
    default:
        return ffmpeg_feed(&wav->decoder.ffmpeg, bytes);
    }
}

/* Reads up to `*left` bytes, and subtracts them from it. Only the last block may be partial. */
static int read_audio(Wav *wav, int64_t *left)
{
    const size_t block = wav->blocks.size, batch = block * (WAV_BATCH / block + 1);
    /* Another file begins inside the stated size if this one was cut short. */
    const unsigned marks = *left == UNKNOWN ? MARK_FILE | MARK_TAG | MARK_INFO_LIST : MARK_FILE;
    /* A codec that ffmpeg decodes may start with its own signature. */
    const int64_t start = wav->decoding == BY_FFMPEG ? wav->input->position : -1;
    for (size_t size = block; *left > 0 && size >= block;) {
        const size_t most = *left < (int64_t)batch ? (size_t)*left : batch;
        size = bytes_before_mark(wav->input, marks, start, most < block ? most : block, most);
        size = size >= block ? size / block * block : size;
        if (decode(wav, size, *left) < 0)
            return -1;
        input_skip(wav->input, (int64_t)size);
        *left -= *left == UNKNOWN ? 0 : (int64_t)size;
        if (wav->decoding == BY_FFMPEG && ffmpeg_await(&wav->decoder.ffmpeg, wav->input) < 0)
            return -1;
    }
    return 0;
}

static bool is_chunk(const Wav *wav, const uint8_t *header, int64_t position)
{
    static const char *const usual[] = {"LIST", "id3 ", "cue ", "JUNK", "bext", "iXML",
                                        "PEAK", "smpl", "_PMX", "data", NULL};
    char name[5] = "";
    for (int i = 0; i < 4; i++)
        if (!isprint(name[i] = (char)header[i]))
            return false;
    return position + CHUNK_HEADER + (int64_t)get_le(header + 4, 4) <= wav->riff_end ||
           word_find(usual, name) >= 0;
}

static bool is_tag(const uint8_t *bytes)
{
    return (memcmp(bytes, "ID3", 3) == 0 && bytes[3] <= 4) || memcmp(bytes, "APETAGEX", 8) == 0;
}

/* True if the next thing, after up to one block of padding, is not audio. Skips that padding. */
static bool metadata_follows(Wav *wav)
{
    const size_t most =
        wav->data_size == UNKNOWN ? 0 : (size_t)wav->data_size % wav->blocks.size + 1;
    const Bytes held = input_peek(wav->input, most + FILE_HEADER);
    for (size_t pad = 0; pad <= most && pad + CHUNK_HEADER <= held.size; pad++) {
        const Bytes rest = {held.bytes + pad, held.size - pad};
        if (mark_at(rest) || is_tag(rest.bytes) ||
            is_chunk(wav, rest.bytes, wav->input->position + (int64_t)pad)) {
            input_skip(wav->input, (int64_t)pad);
            return true;
        }
    }
    return wav->decoding != BY_FFMPEG && mp3_frames_at(wav->input, 0, MP3_SURE_FRAMES);
}

/* Whether only a few stray bytes, zeros up to a disk block, or an ID3v1 tag remain. */
static bool only_padding_follows(Input *input)
{
    enum { DISK_BLOCK = 4096 };
    const Bytes held = input_peek(input, DISK_BLOCK);
    if (held.size < CHUNK_HEADER ||
        (held.size <= ID3V1_SIZE + 1 && memmem(held.bytes, 4, "TAG", 3)))
        return true;
    return held.size < DISK_BLOCK && held.bytes[0] == 0 &&
           memcmp(held.bytes, held.bytes + 1, held.size - 1) == 0;
}

/* Seeks in a file of plain samples, up to a little before the span. Returns the bytes passed. */
static int64_t seek_to_span(Wav *wav)
{
    AudioReader *reader = wav->reader;
    Input *input = wav->input;
    const double early = reader->span.start - reader->seconds - 1;
    if (early <= 0 || wav->decoding != AS_PCM || !S_ISREG(input->status.st_mode) ||
        wav->data_size > input->status.st_size - input->position)
        return 0;
    const int64_t block = (int64_t)wav->blocks.size, stored = wav->data_size / block,
                  frames = (int64_t)fmin(early * reader->format.rate, (double)stored);
    input_seek(input, input_make_seekable(input) + frames * block);
    reader->seconds += (double)frames / reader->format.rate;
    return frames * block;
}

static int read_data(Wav *wav)
{
    int64_t left = wav->data_size;
    if (left == UNKNOWN)
        return wav->decoding != BY_FFMPEG && metadata_follows(wav) ? 0 : read_audio(wav, &left);
    /* A stated size that ends inside a frame is wrong, so round it down and look at the rest. */
    if (wav->decoding == AS_PCM)
        left -= left % (int64_t)wav->blocks.size;
    left -= seek_to_span(wav);
    if (read_audio(wav, &left) < 0)
        return -1;
    wav->cut = left > 0;
    if (left > 0 || metadata_follows(wav) || only_padding_follows(wav->input))
        return 0;
    input_warn(wav->input,
               "the header states only %lld bytes of audio; reading what lies beyond too",
               (long long)wav->data_size);
    left = UNKNOWN;
    return read_audio(wav, &left);
}

/* Passes over the chunks after the audio, and reads any that hold more of it. */
static int read_last_chunks(Wav *wav)
{
    Input *input = wav->input;
    for (Bytes held; (held = input_peek(input, FILE_HEADER)).size >= CHUNK_HEADER &&
                     !(mark_at(held) & MARK_FILE) && is_chunk(wav, held.bytes, input->position);) {
        const int64_t size = (int64_t)get_le(held.bytes + 4, 4);
        const bool is_audio = memcmp(held.bytes, "data", 4) == 0;
        uint8_t header[CHUNK_HEADER];
        input_read(input, header, CHUNK_HEADER);
        if (!wav->has_last_tags)
            chunk_peek_tags(input, header, size, sample_rate(wav));
        wav->data_size = is_placeholder(size) ? UNKNOWN : size;
        if (is_audio && read_data(wav) < 0)
            return -1;
        if (!is_audio)
            skip_padding(input, skip_to_mark(input, MARK_FILE, -1, size));
    }
    return 0;
}

/* ffmpeg gets only the format and the audio, so that we still handle wrong sizes and joins. */
static int start_ffmpeg(Wav *wav, const char *name)
{
    uint8_t header[FILE_HEADER + 2 * CHUNK_HEADER + WAV_MAX_FORMAT + 1];
    const size_t size = wav->blocks.format_size;
    uint8_t *at = put_le(mempcpy(header, "RIFF\xFF\xFF\xFF\xFFWAVEfmt ", 16), size, 4);
    at = put_le(mempcpy(at, wav->blocks.format, size), 0, (int)(size % 2));
    at = put_le(mempcpy(at, "data", 4), UINT32_MAX, 4);
    wav->decoder = (FfmpegDecoder){.reader = wav->reader, .kind = "wav", .name = name};
    if (ffmpeg_decoder_start(&wav->decoder) < 0)
        return -1;
    wav->decoder.ffmpeg.report.allow_partial_packet = true;
    return ffmpeg_feed(&wav->decoder.ffmpeg, (Bytes){header, at - header});
}

static int read_body(Wav *wav)
{
    const bool by_ffmpeg = wav->decoding == BY_FFMPEG;
    const int64_t size = wav->data_size;
    wav->has_last_tags =
        size != UNKNOWN && chunks_peek_tags(wav->input, size + size % 2, false, sample_rate(wav));
    char name[64];
    snprintf(name, sizeof name, "the WAV encoding 0x%04X", wav->blocks.tag);
    if ((by_ffmpeg && start_ffmpeg(wav, name) < 0) || read_data(wav) < 0 ||
        read_last_chunks(wav) < 0 || (by_ffmpeg && ffmpeg_decoder_finish(&wav->decoder) < 0))
        return -1;
    if (wav->cut)
        reader_warn_cut(wav->reader);
    scale_finish(&wav->scale, wav->reader);
    return 0;
}

int read_wav(AudioReader *reader)
{
    Wav wav = {.reader = reader, .input = reader->input};
    const int result = read_header(&wav) < 0 ? -1 : read_body(&wav);
    ffmpeg_close(&wav.decoder.ffmpeg);
    return result;
}

/*
 * WAV and RF64. A program that writes to a pipe, or that crashed, cannot put the true size in the
 * header, so the size is only a hint: the audio ends where a chunk, another file or the input does.
 */
#include <ctype.h>
#include <string.h>

#include "dsp/bytes.h"
#include "src/base/words.h"
#include "src/formats/audio/wav_blocks.h"

enum { CHUNK_HEADER = 8, FILE_HEADER = 12, TAG_PCM = 1, TAG_FLOAT = 3, TAG_EXTENSIBLE = 0xFFFE };

#define UNKNOWN INT64_MAX

typedef struct {
    AudioReader *reader;
    Input *input;
    int64_t riff_end, data_size;
    int64_t long_data_size; /* from RF64's ds64 chunk, or 0 */
    bool plain;             /* else libsndfile decodes the blocks */
    PcmEncoding encoding;
    WavBlocks blocks;
} Wav;

static bool is_placeholder(int64_t size)
{
    return size == 0 || (size >= 0x7FFF0000 && size <= 0x800000FF) ||
           (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

static bool choose_encoding(Wav *wav, int tag, int sample_size)
{
    wav->encoding = tag == TAG_PCM     ? (PcmEncoding)(PCM_U8 + sample_size - 1)
                    : sample_size == 4 ? PCM_F32
                                       : PCM_F64;
    return tag == TAG_PCM ? sample_size >= 1 && sample_size <= 4
                          : sample_size == 4 || sample_size == 8;
}

static int read_format(Wav *wav, int64_t size)
{
    WavBlocks *blocks = &wav->blocks;
    uint8_t *chunk = blocks->format;
    blocks->format_size = size < WAV_MAX_FORMAT ? (size_t)size : WAV_MAX_FORMAT;
    if (size < 16 || input_peek(wav->input, blocks->format_size).size < blocks->format_size)
        return INPUT_FAIL(wav->input, "the WAV format chunk is truncated");
    memcpy(chunk, input_peek(wav->input, 0).bytes, blocks->format_size);
    const int channels = (int)get_le(chunk + 2, 2), bits = (int)get_le(chunk + 14, 2);
    if (reader_begin(wav->reader, "wav", (int64_t)get_le(chunk + 4, 4), channels) < 0)
        return -1;
    blocks->size = get_le(chunk + 12, 2);
    blocks->tag = (int)get_le(chunk, 2);
    if (blocks->tag == TAG_EXTENSIBLE && size >= 26)
        blocks->tag = (int)get_le(chunk + 24, 2);
    wav->plain = blocks->tag == TAG_PCM || blocks->tag == TAG_FLOAT;
    if (!wav->plain)
        return blocks->size ? 0 : INPUT_FAIL(wav->input, "the WAV block size is 0");
    /* A block size that is sane gives the samples' container, as for 24 bits kept in 32. */
    const int least = (bits + 7) / 8, container = (int)blocks->size / channels;
    const int sample_size = container == 4 && least == 3 ? container : least;
    blocks->size = (size_t)sample_size * channels;
    if (!choose_encoding(wav, blocks->tag, sample_size))
        return INPUT_FAIL(wav->input, "WAV samples of %d bits are not supported", bits);
    return 0;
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
    input_skip(wav->input, size);
    /* Not every writer pads an odd chunk as it should. */
    const Bytes next = input_peek(wav->input, size % 2);
    if (size % 2 && next.size > 0 && !isalpha(next.bytes[0]))
        input_skip(wav->input, 1);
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

/* '?' matches any byte. True also if the bytes run out while they still match. */
static bool could_match(const uint8_t *bytes, size_t size, const char *pattern)
{
    for (size_t i = 0; i < size && pattern[i]; i++)
        if (pattern[i] != '?' && pattern[i] != (char)bytes[i])
            return false;
    return true;
}

static bool could_be_file(const uint8_t *bytes, size_t size)
{
    return could_match(bytes, size, "RIFF????WAVE") || could_match(bytes, size, "RF64????WAVE");
}

/* These end audio of unknown size. They are long enough not to occur in it by chance. */
static bool could_be_marker(const uint8_t *bytes, size_t size)
{
    return (bytes[0] == 'R' || bytes[0] == 'L') &&
           (could_be_file(bytes, size) || could_match(bytes, size, "LIST????INFO"));
}

/* Returns how many of the bytes at hand are surely audio: 0 only at its end. */
static size_t audio_before_marker(Wav *wav, size_t most)
{
    Bytes held = input_peek(wav->input, wav->blocks.size);
    size_t size = 0;
    for (; size < held.size && size < most; size++) {
        if (!could_be_marker(held.bytes + size, held.size - size))
            continue;
        if (size >= wav->blocks.size)
            break;
        held = input_peek(wav->input, size + FILE_HEADER);
        if (held.size >= size + FILE_HEADER && could_be_marker(held.bytes + size, FILE_HEADER))
            break;
    }
    return size;
}

/* Reads up to `*left` bytes, and lowers it by what it found. Ends with at most one partial block.
 */
static int read_audio(Wav *wav, int64_t *left)
{
    const size_t block = wav->blocks.size, batch = block * (WAV_BATCH / block + 1);
    for (size_t size = block; *left > 0 && size >= block;) {
        size = *left == UNKNOWN
                   ? audio_before_marker(wav, batch)
                   : input_peek(wav->input, *left < (int64_t)block ? (size_t)*left : block).size;
        size = (int64_t)size > *left ? (size_t)*left : size;
        size = size > batch ? batch : size >= block ? size / block * block : size;
        const uint8_t *bytes = input_peek(wav->input, 0).bytes;
        if ((wav->plain ? reader_deliver_pcm(wav->reader, bytes, size / block, wav->encoding)
                        : wav_blocks_decode(&wav->blocks, wav->reader, bytes, size,
                                            *left == (int64_t)size)) < 0)
            return -1;
        input_skip(wav->input, (int64_t)size);
        *left -= *left == UNKNOWN ? 0 : (int64_t)size;
    }
    return 0;
}

static bool is_chunk(const Wav *wav, const uint8_t *header, int64_t position)
{
    static const char *const usual[] = {"LIST", "id3 ", "cue ", "JUNK", "bext",
                                        "iXML", "PEAK", "smpl", "_PMX", NULL};
    char name[5] = "";
    for (int i = 0; i < 4; i++)
        if (!isprint(name[i] = (char)header[i]))
            return false;
    return position + CHUNK_HEADER + (int64_t)get_le(header + 4, 4) <= wav->riff_end ||
           word_find(usual, name) >= 0;
}

static bool is_tag(Bytes held)
{
    return (could_match(held.bytes, held.size, "ID3") && held.bytes[3] <= 4) ||
           could_match(held.bytes, held.size, "APETAGEX");
}

/* True if the next thing, after up to one block of padding, is not audio. Skips that padding. */
static bool metadata_follows(Wav *wav)
{
    const size_t most =
        wav->data_size == UNKNOWN ? 0 : (size_t)wav->data_size % wav->blocks.size + 1;
    const Bytes held = input_peek(wav->input, most + FILE_HEADER);
    for (size_t pad = 0; pad <= most && pad + CHUNK_HEADER <= held.size; pad++) {
        const Bytes rest = {held.bytes + pad, held.size - pad};
        if (could_be_file(rest.bytes, rest.size) || is_tag(rest) ||
            is_chunk(wav, rest.bytes, wav->input->position + (int64_t)pad)) {
            input_skip(wav->input, (int64_t)pad);
            return true;
        }
    }
    return false;
}

/* What tools leave at the very end: a few stray bytes, zeros up to a disk block, or an ID3v1 tag.
 */
static bool only_padding_follows(Input *input)
{
    enum { DISK_BLOCK = 4096, ID3V1_SIZE = 128 };
    const Bytes held = input_peek(input, DISK_BLOCK);
    if (held.size < CHUNK_HEADER ||
        (held.size <= ID3V1_SIZE + 1 && memmem(held.bytes, 4, "TAG", 3)))
        return true;
    return held.size < DISK_BLOCK && held.bytes[0] == 0 &&
           memcmp(held.bytes, held.bytes + 1, held.size - 1) == 0;
}

static int read_data(Wav *wav)
{
    int64_t left = wav->data_size;
    if (left == UNKNOWN)
        return metadata_follows(wav) ? 0 : read_audio(wav, &left);
    /* A stated size that ends inside a sample is wrong, and the sample may go on. */
    if (wav->plain)
        left -= left % (int64_t)wav->blocks.size;
    if (read_audio(wav, &left) < 0)
        return -1;
    if (left > 0)
        reader_warn_cut(wav->reader);
    if (left > 0 || metadata_follows(wav) || only_padding_follows(wav->input))
        return 0;
    input_warn(wav->input, "the header states only %.2f s; reading the audio beyond that too",
               wav->reader->seconds);
    left = UNKNOWN;
    return read_audio(wav, &left);
}

/* Passes over chunks and tags. Returns true if another file was joined on after them. */
static bool find_next_file(Wav *wav)
{
    for (Bytes held; (held = input_peek(wav->input, FILE_HEADER)).size >= FILE_HEADER;) {
        if (could_be_file(held.bytes, FILE_HEADER))
            return true;
        const uint8_t *next = memchr(held.bytes + 1, 'R', held.size - 1);
        input_skip(wav->input, next ? next - held.bytes : (int64_t)held.size);
    }
    return false;
}

int read_wav(AudioReader *reader)
{
    Wav wav;
    do {
        wav = (Wav){.reader = reader, .input = reader->input};
        if (read_header(&wav) < 0 || read_data(&wav) < 0)
            return -1;
    } while (find_next_file(&wav));
    return 0;
}

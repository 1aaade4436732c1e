/* Each batch of blocks is dressed as a small WAV file in memory, whose sizes are true. */
#include "src/formats/audio/wav_blocks.h"

#include <sndfile.h>
#include <stdio.h>
#include <string.h>

#include "dsp/bytes.h"

enum { TAG_ALAW = 6, TAG_MULAW = 7, TAG_MP3 = 0x55, HEADERS = 28, MAX_BLOCK = 0xFFFF };

typedef struct {
    sf_count_t size, position;
    uint8_t bytes[HEADERS + WAV_MAX_FORMAT + WAV_PRIMER + WAV_BATCH + 2 * MAX_BLOCK];
} MemoryFile;

static sf_count_t memory_size(void *context)
{
    return ((MemoryFile *)context)->size;
}

static sf_count_t memory_tell(void *context)
{
    return ((MemoryFile *)context)->position;
}

static sf_count_t memory_seek(sf_count_t offset, int whence, void *context)
{
    MemoryFile *file = context;
    offset += whence == SEEK_CUR ? file->position : whence == SEEK_END ? file->size : 0;
    file->position = offset < 0 ? 0 : offset > file->size ? file->size : offset;
    return file->position;
}

static sf_count_t memory_read(void *bytes, sf_count_t count, void *context)
{
    MemoryFile *file = context;
    if (count > file->size - file->position)
        count = file->size - file->position;
    memcpy(bytes, file->bytes + file->position, count);
    file->position += count;
    return count;
}

static uint8_t *append(uint8_t *to, const void *from, size_t size)
{
    return mempcpy(to, from, size);
}

/* Returns the number of blocks in the file, with a partial one made whole by zeros. */
static size_t build_file(MemoryFile *file, const WavBlocks *blocks, const uint8_t *bytes,
                         size_t size)
{
    const size_t format_size = blocks->format_size + blocks->format_size % 2;
    const size_t count = (blocks->primer_size + size + blocks->size - 1) / blocks->size;
    const size_t data_size = count * blocks->size;
    file->size = (sf_count_t)(HEADERS + format_size + data_size);
    file->position = 0;
    uint8_t *at = put_le(append(file->bytes, "RIFF", 4), file->size - 8, 4);
    at = append(put_le(append(at, "WAVEfmt ", 8), format_size, 4), blocks->format, format_size);
    at = put_le(append(at, "data", 4), data_size, 4);
    at = append(append(at, blocks->primer, blocks->primer_size), bytes, size);
    memset(at, 0, file->bytes + file->size - at);
    return count;
}

static SNDFILE *open_file(MemoryFile *file, SF_INFO *info)
{
    SF_VIRTUAL_IO io = {memory_size, memory_seek, memory_read, NULL, memory_tell};
    return sf_open_virtual(&io, SFM_READ, info, file);
}

/* libsndfile would open MP3 in WAV, but MP3 frames are not aligned to the blocks. */
bool wav_blocks_supported(const WavBlocks *blocks)
{
    static const uint8_t zero;
    if (blocks->size == 0 || blocks->tag == TAG_MP3)
        return false;
    MemoryFile file;
    build_file(&file, blocks, &zero, 1);
    SNDFILE *sound = open_file(&file, &(SF_INFO){0});
    return sound && sf_close(sound) == 0;
}

static int deliver(SNDFILE *sound, AudioReader *reader, int64_t first, int64_t end)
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

static void keep_primer(WavBlocks *blocks, const MemoryFile *file, size_t count)
{
    const size_t fitting = WAV_PRIMER / blocks->size;
    blocks->primer_size = (count < fitting ? count : fitting) * blocks->size;
    memcpy(blocks->primer, file->bytes + file->size - blocks->primer_size, blocks->primer_size);
}

/* The encodings with blocks of many samples state how many. */
static int64_t frames_per_block(const WavBlocks *blocks, const SF_INFO *info, size_t count)
{
    const bool stated =
        blocks->tag != TAG_ALAW && blocks->tag != TAG_MULAW && blocks->format_size >= 20;
    const int64_t measured = info->frames / (int64_t)count,
                  claimed = (int64_t)get_le(blocks->format + 18, 2);
    return stated && claimed > 0 && claimed < measured ? claimed : measured;
}

int wav_blocks_decode(WavBlocks *blocks, AudioReader *reader, const uint8_t *bytes, size_t size,
                      bool last)
{
    if (size == 0)
        return 0;
    MemoryFile file;
    const size_t count = build_file(&file, blocks, bytes, size);
    SF_INFO info = {0};
    SNDFILE *sound = open_file(&file, &info);
    if (!sound || info.channels != reader->format.channels) {
        if (sound)
            sf_close(sound);
        return INPUT_FAIL(reader->input, "the WAV encoding 0x%04X is damaged or not supported",
                          blocks->tag);
    }
    const int64_t per_block = frames_per_block(blocks, &info, count);
    const int64_t first = (int64_t)(blocks->primer_size / blocks->size) * per_block;
    int64_t frames = (int64_t)size * per_block / (int64_t)blocks->size;
    const int64_t padding = blocks->frames + frames - blocks->stated_frames;
    if (last && padding > 0 && padding <= frames && padding < 2 * per_block)
        frames -= padding;
    const int result = deliver(sound, reader, first, first + frames);
    sf_close(sound);
    blocks->frames += frames;
    keep_primer(blocks, &file, count);
    return result;
}

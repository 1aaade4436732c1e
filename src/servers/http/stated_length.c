#include "src/servers/http/stated_length.h"

#include <fcntl.h>
#include <mpg123.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/formats/audio/sndfile_io.h"
#include "src/formats/coded/npy.h"

/* Each returns seconds, or 0 if it cannot tell. */

static ptrdiff_t read_bytes(void *input, void *bytes, size_t size)
{
    return (ptrdiff_t)input_read(input, bytes, size);
}

static double length_of_stream(Input *input, const SpeechcodecModel *model)
{
    const SpeechcodecSource source = {
        .read = read_bytes, .context = input, .size = input->status.st_size};
    SpeechcodecReader *reader;
    if (speechcodec_reader_create(&reader, model, &source) < 0)
        return 0;
    speechcodec_reader_follow_models(reader, NULL, NULL);
    const double seconds = speechcodec_reader_seek(reader, MAX_TIME);
    speechcodec_reader_destroy(reader);
    return seconds;
}

static double length_of_array(Input *input, const SpeechcodecModel *model)
{
    NpyHeader header = {0};
    int64_t frames = 0;
    if (npy_read_header(&header, input) < 0)
        return 0;
    for (int i = 0; i < header.dimensions; i++)
        frames = header.shape[i] > frames ? header.shape[i] : frames;
    return (double)frames * frame_seconds(model);
}

/* It steps through the frames' headers, since a guess from the first could be far too high. */
static double length_of_mp3(int descriptor)
{
    mpg123_handle *handle = mpg123_new(NULL, NULL);
    long rate = 0;
    const bool known =
        handle && mpg123_param(handle, MPG123_ADD_FLAGS, MPG123_QUIET, 0) == MPG123_OK &&
        lseek(descriptor, 0, SEEK_SET) == 0 && mpg123_open_fd(handle, descriptor) == MPG123_OK &&
        mpg123_scan(handle) == MPG123_OK &&
        mpg123_getformat(handle, &rate, NULL, NULL) == MPG123_OK && rate > 0;
    const double seconds = known ? (double)mpg123_length(handle) / (double)rate : 0;
    mpg123_delete(handle);
    return seconds;
}

static double length_by_sndfile(const Input *input)
{
    FilePart part = {.descriptor = input->descriptor, .size = input->status.st_size};
    SF_INFO info = {0};
    SNDFILE *file = part_open(&part, &info, NULL);
    if (!file)
        return 0;
    sf_close(file);
    return info.frames < INT64_MAX / 16 && info.samplerate > 0
               ? (double)info.frames / info.samplerate
               : 0;
}

/* The `size` bytes after the first `mark`, or NULL. */
static const uint8_t *after_mark(Bytes file, const char *mark, size_t mark_size, size_t size)
{
    const uint8_t *at = memmem(file.bytes, file.size, mark, mark_size);
    return at && (size_t)(at - file.bytes) + mark_size + size <= file.size ? at + mark_size : NULL;
}

/* From the movie header, of version 0. All ones means unknown. */
static double length_of_mp4(Bytes file)
{
    const uint8_t *fields = after_mark(file, "\0\0\0\x6Cmvhd\0\0\0\0", 12, 16);
    const uint64_t scale = fields ? get_be(fields + 8, 4) : 0,
                   ticks = fields ? get_be(fields + 12, 4) : 0;
    return scale > 0 && ticks < UINT32_MAX ? (double)ticks / (double)scale : 0;
}

/* From the segment's Duration, if that is a double and counts the usual milliseconds. */
static double length_of_matroska(Bytes file)
{
    enum { INFO_BYTES = 512 };
    const uint8_t *info = after_mark(file, "\x2A\xD7\xB1\x83\x0F\x42\x40", 7, INFO_BYTES),
                  *value =
                      info ? after_mark((Bytes){info, INFO_BYTES}, "\x44\x89\x88", 3, 8) : NULL;
    const union {
        uint64_t bits;
        double milliseconds;
    } duration = {value ? get_be(value, 8) : 0};
    return duration.milliseconds / 1000;
}

static double length_of_container(Input *input)
{
    const bool is_matroska = input_starts_with(input, "\x1A\x45\xDF\xA3");
    const size_t size = input->status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
    if (bytes == MAP_FAILED)
        return 0;
    const double seconds = (is_matroska ? length_of_matroska : length_of_mp4)((Bytes){bytes, size});
    munmap(bytes, size);
    return seconds;
}

static double stated_length(const Job *job, Input *input)
{
    Detection found;
    input->quiet = true;
    if (detect_input(&found, input, &job->input) < 0)
        return 0;
    if (found.read_codes)
        return found.read_codes == read_spch  ? length_of_stream(input, job->codec)
               : found.read_codes == read_npy ? length_of_array(input, job->codec)
                                              : 0;
    return found.read_audio == read_mp3           ? length_of_mp3(input->descriptor)
           : found.read_audio == read_with_ffmpeg ? length_of_container(input)
                                                  : length_by_sndfile(input);
}

int check_stated_length(const Job *job, int descriptor, Error *error)
{
    /* What is wrong with the file is for the conversion to say. */
    Error ignored = {0};
    lseek(descriptor, 0, SEEK_SET);
    Input *input = input_adopt(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "file", &ignored);
    const Span span = job->input.span;
    const double stated = input ? stated_length(job, input) : 0;
    input_close(input);
    return stated - span.start > job->most_seconds &&
                   span_end(span) - span.start > job->most_seconds
               ? FAIL_FOR(FAULT_SIZE, error,
                          "the audio is longer than the limit of %d s: the file states %.0f s",
                          job->most_seconds, stated)
               : 0;
}

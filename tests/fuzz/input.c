/* Fuzzes format detection and every reader, and holds each to what a sink may expect of it. */
#include <ogg/ogg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/container/tags.h"
#include "src/formats/detect.h"
#include "src/formats/tags/metadata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* Gaps and silence let a few bytes stand for hours, which would only slow the search. */
enum { ENOUGH = 2000 };

static struct {
    const CodedStream *stream;
    Error error;
    int calls;
} seen;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static int count_call(void)
{
    return ++seen.calls < ENOUGH ? 0 : FAIL(&seen.error, "enough");
}

static int begin_audio(void *context, AudioFormat format)
{
    (void)context;
    require(format.rate >= MIN_RATE && format.rate <= MAX_RATE && format.channels >= 1 &&
            format.channels <= MAX_CHANNELS);
    return 0;
}

static int take_samples(void *context, const float *interleaved, size_t frames)
{
    (void)context;
    require(interleaved && frames <= AUDIO_PIECE);
    return count_call();
}

static int begin_codes(FrameSink *sink, const CodedStream *stream)
{
    require(!seen.stream &&
            stream->codebooks >=
                speechcodec_model_get(stream->model, SPEECHCODEC_FEWEST_CODEBOOKS) &&
            stream->codebooks <= 16);
    seen.stream = stream;
    return begin_audio(sink, stream->format);
}

static int take_frame(FrameSink *sink, const SpeechcodecFrame *frame)
{
    (void)sink;
    for (int i = 0; frame->codebooks && i < seen.stream->codebooks; i++)
        require(frame->codes[i] < 1024);
    return count_call();
}

static int end_codes(FrameSink *sink)
{
    (void)sink;
    require(seen.stream && seen.stream->length >= -1);
    seen.stream = NULL;
    return 0;
}

static int read_all(Input *input)
{
    static SpeechcodecModel *model;
    require(model || speechcodec_model_open(&model, NULL, 0, NULL, 0) == 0);
    const InputOptions job = {0};
    Detection detection;
    if (detect_input(&detection, input, &job) < 0)
        return -1;
    FrameSink sink = {begin_codes, take_frame, end_codes, NULL, NULL};
    AudioReader reader = {.input = input, .sink = {begin_audio, take_samples, NULL}};
    if (detection.read_codes)
        return detection.read_codes(&(CodeSource){
            .input = input, .model = model, .sink = &sink, .radio = &(RadioSettings){0}});
    return read_detected_audio(&detection, &reader, &job);
}

/* Whatever was found is text, and fits the room that the writers allow for it. */
static void check_tags(Input *input)
{
    static Tags result;
    tags_compose(&result, input, (TagEdit){.span.start = 0.5});
    require(utf8_valid_size((Text){result.text, result.size}) == result.size &&
            !memchr(result.text, '\x1B', result.size));
    uint8_t *chunks = malloc(7 * result.size + 1024);
    chunks_build(chunks, &result, 1);
    free(chunks);
    chunks = malloc(ID3_MAX_BUILT + id3_picture_room(cover_of(&result)));
    chunks_build_id3(chunks, &result, 1);
    free(chunks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* What ffmpeg makes of an input is not ours to fuzz. */
    setenv("PATH", "/nonexistent", 1);
    const int file = memfd_create("input", 0);
    require(write_all(file, data, size) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
            dup2(file, STDIN_FILENO) == 0);
    close(file);
    seen.stream = NULL;
    seen.calls = 0;
    seen.error.message[0] = '\0';
    Input *input = input_open("-", &seen.error);
    static Cover cover;
    static Tags tags = {.cover = &cover};
    tags_clear(input->tags = &tags);
    require(read_all(input) == 0 ? !seen.stream : error_is_set(&seen.error));
    check_tags(input);
    cover_clear(&cover);
    input_close(input);
    return 0;
}

/* Most mutations get their Ogg checksums repaired, or none would reach what the pages hold. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    size = LLVMFuzzerMutate(data, size, capacity);
    for (size_t at = 0;
         seed % 8 && at + 27 <= size && data[at] == 'O' && at + 27 + data[at + 26] <= size;) {
        ogg_page page = {data + at, 27 + data[at + 26], data + at + 27 + data[at + 26], 0};
        for (long i = 27; i < page.header_len; i++)
            page.body_len += page.header[i];
        at += page.header_len + page.body_len;
        if (at <= size)
            ogg_page_checksum_set(&page);
    }
    return size;
}

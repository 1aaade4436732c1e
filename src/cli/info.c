/* speechd --info: reads an input through, since headers cannot be trusted for its length. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/convert/stages.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/coded/opus_report.h"
#include "src/formats/tags/metadata.h"
#include "src/store/opening.h"

typedef struct {
    FrameSink base;
    const CodedStream *stream;
    CodedStream first;
    const SpeechcodecModel *other_model; /* of a later stream, if it is not the first one's */
    int streams, rate, bandwidth;
    int64_t frames, lost, split, balanced, frames_at_begin, samples;
    double seconds;
    OpusReport music;
    Tags tags; /* the first stream's */
} FrameTally;

static int begin_audio(void *context, AudioFormat format)
{
    FrameTally *tally = context;
    if (tally->streams++ == 0)
        tally->first.format = format;
    tally->rate = format.rate;
    return 0;
}

static int count_samples(void *context, const float *interleaved, size_t frames)
{
    (void)interleaved;
    FrameTally *tally = context;
    tally->samples += (int64_t)frames;
    tally->seconds += (double)frames / tally->rate;
    return 0;
}

static int begin_codes(FrameSink *base, const CodedStream *stream)
{
    FrameTally *tally = (FrameTally *)base;
    if (tally->streams++ == 0) {
        tally->first = *stream;
        tally->tags = *stream->tags;
    }
    if (!is_same_model(stream->model, tally->first.model))
        tally->other_model = stream->model;
    tally->stream = stream;
    tally->frames_at_begin = tally->frames;
    return 0;
}

static int count_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    FrameTally *tally = (FrameTally *)base;
    const SpeechcodecExtras *extras = &tally->stream->extras;
    tally->frames++;
    tally->split += extras->right.codebooks > 0;
    tally->balanced += !extras->right.codebooks && extras->balance;
    tally->lost += !frame->codebooks;
    opus_report_add(&tally->music, content_of_extras(extras), frame_seconds(tally->stream->model));
    if (frame->bandwidth > tally->bandwidth)
        tally->bandwidth = frame->bandwidth;
    return 0;
}

static int end_codes(FrameSink *base)
{
    FrameTally *tally = (FrameTally *)base;
    const CodedStream *stream = tally->stream;
    const int64_t length =
        stream->length >= 0 ? stream->length
                            : speechcodec_frames_to_samples(tally->stream->model,
                                                            tally->frames - tally->frames_at_begin,
                                                            stream->format.rate);
    tally->samples += length;
    tally->seconds += (double)length / stream->format.rate;
    return 0;
}

/* Escapes line breaks and tabs, the only control characters that a tag can hold. */
static void print_value(const char *value)
{
    static const char special[] = "\n\r\t\\", escapes[] = "nrt\\";
    for (; *value; value++) {
        const char *found = strchr(special, *value);
        if (found)
            putchar('\\');
        putchar(found ? escapes[found - special] : *value);
    }
    putchar('\n');
}

static void print_tags(const Tags *tags)
{
    for (const char *tag = NULL; (tag = tags_next(tags, tag));) {
        if (is_chapter_tag(tag))
            continue;
        printf("tag %.*s: ", (int)tag_key(tag).size, tag);
        print_value(tag_value(tag));
    }
    if (cover_of(tags))
        printf("picture: %s, %zu bytes\n", tags->cover->media_type, tags->cover->size);
    Chapters chapters;
    chapters_find(&chapters, tags);
    for (int i = 0; i < chapters.count; i++) {
        const Chapter *chapter = &chapters.all[i];
        printf("chapter %d: %s%s", i + 1, format_exact_time(chapter->seconds).text,
               chapter->name ? " " : "");
        print_value(chapter->name ? chapter->name : "");
    }
}

static void print_format(const FrameTally *tally)
{
    printf("rate: %d Hz\nchannels: %d\n", tally->first.format.rate, tally->first.format.channels);
}

static void print_extent(const FrameTally *tally, const Input *input, Span span)
{
    const int64_t size = S_ISREG(input->status.st_mode) ? input->status.st_size : input->position;
    if (tally->streams > 1)
        printf("joined streams: %d\n", tally->streams);
    printf("samples: %" PRId64 "\nduration: %.3f s\nsize: %" PRId64 " bytes\n", tally->samples,
           tally->seconds, size);
    if (tally->seconds > 0 && span.start == 0 && span.duration == 0)
        printf("bit rate: %.0f bit/s\n", 8 * (double)size / tally->seconds);
    if (tally->music.count > 0)
        printf("kept as Opus: %s\n", opus_report_times(&tally->music).text);
    print_tags(&tally->tags);
}

static int describe_audio(Input *input, const Detection *detection, const Job *job)
{
    FrameTally tally = {0};
    AudioReader reader = {.input = input, .sink = {begin_audio, count_samples, &tally}};
    if (read_detected_audio(detection, &reader, &job->input) < 0 || error_is_set(input->error))
        return -1;
    tags_compose(&tally.tags, input, (TagEdit){.span = job->input.span, .recoded = true});
    printf("format: %s\n", reader.kind);
    print_format(&tally);
    print_extent(&tally, input, job->input.span);
    return 0;
}

static void print_header(const SpchHeader *header)
{
    printf("version: %d\nmodel: %s\nmodel hash: ", header->version, header->model);
    for (int i = 0; i < SPCH_HASH_SIZE; i++)
        printf("%02x", header->hash[i]);
    putchar('\n');
}

static int tally_codes(CodeSource source, const Detection *detection, Job job)
{
    job.output_format = FORMAT_SPCH;
    Progress progress = progress_begin(&job, source.input, false);
    Editor *editor = editor_insert(&source, &progress, true);
    const int result = editor ? editor_conclude(editor, detection->read_codes(&source)) : -1;
    free(editor);
    return error_is_set(source.input->error) ? -1 : result;
}

/* A stream's header can be shown even if its model is not installed. */
static bool is_foreign(const SpchHeader *header, const CodeSource *source, const Job *job)
{
    Error *error = source->input->error;
    if (!header->version || (!source->model && job->model_chosen) ||
        speechcodec_model_find(source->model, header->hash, SPCH_HASH_SIZE))
        return false;
    const SpeechcodecModel *named =
        source->model ? source->find(source->find_context, header->model) : NULL;
    if (error_is_set(error))
        log_warning("%s", error->message);
    *error = (Error){0};
    return !speechcodec_model_find(named, header->hash, SPCH_HASH_SIZE);
}

/* `channels` is the source's, which is also what a decoder gives. */
static void print_stored_channels(const FrameTally *tally)
{
    if (!tally->first.model || tally->first.format.channels == 1 ||
        codec_format(tally->first.model).channels > 1)
        return;
    const double frame = frame_seconds(tally->first.model);
    printf("stored channels: %d", tally->split ? 2 : 1);
    if (tally->split && tally->split < tally->frames)
        printf(" for %.1f s, and 1 for the rest", (double)tally->split * frame);
    puts(tally->balanced ? ", with a balance" : "");
}

static int describe_codes(Input *input, const Detection *detection, Codecs *codecs, const Job *job)
{
    const SpchHeader *header = &detection->header;
    const bool packets = detection->read_codes == read_packets;
    FrameTally tally = {{begin_codes, count_frame, end_codes, NULL, NULL},
                        .first = {.format = header->format, .codebooks = header->codebooks}};
    CodeSource source = job_source(job, detection, input, codecs);
    source.sink = &tally.base;
    const bool foreign = is_foreign(header, &source, job);
    if (!foreign && (!source.model || tally_codes(source, detection, *job) < 0))
        return -1;
    printf("format: %s\n", packets                              ? "packets"
                           : detection->read_codes == read_npy  ? "npy"
                           : detection->read_codes == read_kiss ? "kiss"
                                                                : "spch");
    if (header->version)
        print_header(header);
    else if (tally.first.model && !packets && detection->read_codes != read_npy)
        printf("model: %s\n", speechcodec_model_name(tally.first.model));
    if (tally.other_model)
        printf("later model: %s\n", speechcodec_model_name(tally.other_model));
    printf("codebooks: %d\n", tally.first.codebooks);
    print_format(&tally);
    if (foreign) {
        input_warn(input, "was made by another model; name that with --model to see the rest");
        return 0;
    }
    print_stored_channels(&tally);
    if (tally.bandwidth)
        printf("bandwidth: %d Hz\n", tally.bandwidth);
    printf("frames: %" PRId64 "\n", tally.frames);
    if (tally.lost)
        printf("lost frames: %" PRId64 "\n", tally.lost);
    print_extent(&tally, input, job->input.span);
    return 0;
}

int describe_file(const Job *job, Error *error)
{
    Input *input = input_open(job->input_path, error);
    Codecs codecs = {.settings = job->settings, .error = error};
    Detection detection;
    Cover cover = {0};
    Tags tags = {.cover = &cover};
    if (input)
        input->tags = &tags;
    int result = input ? detect_input(&detection, input, &job->input) : -1;
    if (result == 0 && !detection.read_codes)
        result = describe_audio(input, &detection, job);
    else if (result == 0)
        result = describe_codes(input, &detection, &codecs, job);
    cover_clear(&cover);
    codecs_close(&codecs);
    input_close(input);
    return result;
}

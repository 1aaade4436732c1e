/* The reader's public face: finds pages in a source, hands out their frames, and seeks. */
#include <stdlib.h>

#include "src/codec/spch_parser.h"

/* A seek reads ahead in pieces of this size. Otherwise it is only what a page needs. */
enum { SEEKING_READ = 1 << 14 };

struct SpeechcodecReader {
    SpchContext context;
    SpeechcodecModel *own_model; /* if the caller gave none */
    /* A rewind clears from here to the buffer. */
    SpchParser parser;
    int status;   /* an error, which is returned once the events before it have been */
    bool drained; /* the source has no more bytes */
    bool parsed;  /* nor the buffer more pages */
    int event;    /* the next one of the parser's */
    int64_t used; /* of that event's frames */
    const SpeechcodecModel *model; /* of the latest event, like `stream` */
    SpeechcodecStream stream;
    int64_t passed, dropped; /* this stream's frames so far, and those before the last seek */
    bool resuming;           /* a seek has yet to be followed by SPEECHCODEC_BEGIN */
    double seconds, began;
    SpeechcodecExtras extras;         /* of the latest frame */
    bool told_of_opus, told_of_right; /* or the caller has asked for them */
    int64_t position;
    size_t start, end;
    uint8_t buffer[2 * MAX_LOOKAHEAD];
};

static Bytes peek(void *context, size_t wanted)
{
    SpeechcodecReader *reader = context;
    const SpeechcodecSource *source = &reader->context.source;
    while (reader->end - reader->start < wanted && !reader->drained) {
        if (reader->start + wanted + SEEKING_READ > sizeof reader->buffer) {
            reader->end -= reader->start;
            memmove(reader->buffer, reader->buffer + reader->start, reader->end);
            reader->start = 0;
        }
        const size_t size = wanted - (reader->end - reader->start) +
                            (reader->parser.skip_until > 0 && source->seek ? SEEKING_READ : 0);
        const ptrdiff_t got = source->read(source->context, reader->buffer + reader->end, size);
        if (got < 0 || (size_t)got > size)
            reader->status = SPEECHCODEC_IO_ERROR;
        reader->drained = got == 0 || reader->status < 0;
        reader->end += reader->drained ? 0 : (size_t)got;
    }
    return (Bytes){reader->buffer + reader->start, reader->end - reader->start};
}

static void consume(SpeechcodecReader *reader, size_t size)
{
    reader->start += size;
    reader->position += (int64_t)size;
}

static Lookahead lookahead(SpeechcodecReader *reader)
{
    return (Lookahead){peek, reader, reader->position, reader->context.source.size};
}

/* Consumes whatever lies before the next page. Returns false if there is none. */
static bool find_page(SpeechcodecReader *reader, Page *page)
{
    while (!page_parse(page, lookahead(reader))) {
        const Bytes held = peek(reader, 1);
        if (held.size == 0)
            return false;
        const uint8_t *next = memchr(held.bytes + 1, 'O', held.size - 1);
        consume(reader, next ? (size_t)(next - held.bytes) : held.size);
    }
    return true;
}

static void parse_page(SpeechcodecReader *reader)
{
    const int64_t before = reader->position;
    Page page;
    reader->parsed = !find_page(reader, &page);
    if (reader->status < 0)
        return;
    const int result = spch_parse(&reader->parser, reader->parsed ? NULL : &page, lookahead(reader),
                                  reader->position - before);
    reader->status = reader->status < 0 ? reader->status : result;
    reader->event = 0;
    if (!reader->parsed)
        consume(reader, page.header_size + page.body.size);
}

/* Returns NULL at the end, or after an error. */
static const SpchEvent *next_event(SpeechcodecReader *reader)
{
    while (reader->event == reader->parser.event_count) {
        if (reader->parsed || reader->status < 0)
            return NULL;
        parse_page(reader);
    }
    return &reader->parser.events[reader->event];
}

static void show_stream(SpeechcodecReader *reader, SpeechcodecStream stream)
{
    const int64_t dropped =
        speechcodec_frames_to_samples(reader->model, reader->dropped, stream.rate);
    if (stream.length >= 0)
        stream.length = stream.length > dropped ? stream.length - dropped : 0;
    reader->stream = stream;
}

/* Moves past some of an event's frames, or past an event that has none. */
static void advance(SpeechcodecReader *reader, const SpchEvent *event, int64_t frames)
{
    if (event->type == SPEECHCODEC_BEGIN) {
        reader->passed = reader->dropped = 0;
        reader->began = event->seconds;
    }
    reader->model = event->model;
    reader->passed += frames;
    reader->used += frames;
    reader->seconds = event->seconds + (double)reader->used * frame_duration(event->model);
    show_stream(reader, event->stream);
    if (reader->used == event->frames) {
        reader->event++;
        reader->used = 0;
    }
}

static void copy_frame(SpeechcodecFrame *frame, const SpchBlock *block, const uint16_t *codes,
                       int64_t index)
{
    *frame = (SpeechcodecFrame){
        .codebooks = block->codebooks, .bandwidth = block->bandwidths[index], .activity = -1};
    memcpy(frame->codes, codes + index * frame->codebooks, frame->codebooks * sizeof *frame->codes);
}

static void copy_extras(const SpchParser *parser, SpeechcodecExtras *extras, int64_t index)
{
    const int layout = parser->block.stereo ? parser->block.layouts[index] : SPCH_CENTRE;
    if (parser->has_opus) {
        extras->opus = parser->opus.packets[index].bytes;
        extras->opus_size = parser->opus.packets[index].size;
    }
    extras->balance = layout == SPCH_SPLIT ? -SPEECHCODEC_FULL_BALANCE : layout - SPCH_CENTRE;
    if (layout == SPCH_SPLIT)
        copy_frame(&extras->right, &parser->block, parser->right_codes, index);
}

static void warn_once(const SpeechcodecReader *reader, bool *told, const char *message)
{
    const SpeechcodecSource *source = &reader->context.source;
    if (!*told && source->warn)
        source->warn(source->context, message);
    *told = true;
}

static void drop_extras(SpeechcodecReader *reader)
{
    if (reader->extras.opus_size > 0)
        warn_once(reader, &reader->told_of_opus, OPUS_WARNING);
    if (reader->extras.right.codebooks)
        warn_once(reader, &reader->told_of_right,
                  "holds a second channel, which this program does not decode");
    reader->extras = (SpeechcodecExtras){0};
}

int speechcodec_read(SpeechcodecReader *reader, SpeechcodecFrame *frame)
{
    if (!reader || !frame)
        return SPEECHCODEC_BAD_ARGUMENT;
    drop_extras(reader);
    if (reader->resuming) {
        reader->resuming = false;
        return SPEECHCODEC_BEGIN;
    }
    const SpchEvent *event = next_event(reader);
    if (!event)
        return reader->status;
    *frame = (SpeechcodecFrame){.activity = -1};
    if (event->coded) {
        copy_frame(frame, &reader->parser.block, reader->parser.codes, reader->used);
        copy_extras(&reader->parser, &reader->extras, reader->used);
    }
    advance(reader, event, event->type == SPEECHCODEC_FRAME);
    return (int)event->type;
}

static void start_over(SpeechcodecReader *reader)
{
    memset((char *)reader + offsetof(SpeechcodecReader, parser), 0,
           offsetof(SpeechcodecReader, buffer) - offsetof(SpeechcodecReader, parser));
    reader->context.error = (Error){0};
    reader->parser.context = &reader->context;
    reader->parser.model = reader->model = reader->context.model;
}

static void skip_frames(SpeechcodecReader *reader, double target)
{
    reader->parser.skip_until = target;
    reader->resuming = false;
    for (const SpchEvent *event; !reader->resuming && (event = next_event(reader));) {
        const double early = frames_between(event->model, event->seconds, target);
        reader->resuming = early < (double)event->frames;
        const int64_t until = reader->resuming ? (int64_t)early : event->frames;
        advance(reader, event, until > reader->used ? until - reader->used : 0);
        reader->dropped = reader->passed;
        show_stream(reader, event->stream);
    }
    reader->parser.skip_until = 0;
}

/*
 * Joined streams share a serial number and count their frames anew, so bisection could land in the
 * wrong one. Ten hours are 8 MB, so it is quick enough to step through the pages undecoded.
 */
double speechcodec_reader_seek(SpeechcodecReader *reader, double seconds)
{
    if (!reader || !(seconds >= 0))
        return SPEECHCODEC_BAD_ARGUMENT;
    const SpeechcodecSource *source = &reader->context.source;
    if (seconds < reader->seconds - 1e-9) {
        if (!source->seek)
            return SPEECHCODEC_NOT_SEEKABLE;
        start_over(reader);
        if (source->seek(source->context, 0) < 0)
            reader->status = SPEECHCODEC_IO_ERROR;
    }
    drop_extras(reader);
    skip_frames(reader, seconds);
    return reader->resuming || reader->status == 0 ? reader->seconds : reader->status;
}

int speechcodec_reader_create(SpeechcodecReader **result, const SpeechcodecModel *model,
                              const SpeechcodecSource *source)
{
    if (!result || !source || !source->read)
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecReader *reader = *result = malloc(sizeof *reader);
    SpeechcodecModel *own = NULL;
    if (!reader || (!model && model_open_any(&own) < 0)) {
        free(reader);
        *result = NULL;
        return SPEECHCODEC_NO_MEMORY;
    }
    reader->context =
        (SpchContext){.source = *source, .model = model ? model : own, .follows_models = !model};
    reader->own_model = own;
    start_over(reader);
    return SPEECHCODEC_OK;
}

void speechcodec_reader_destroy(SpeechcodecReader *reader)
{
    if (reader) {
        speechcodec_compressor_destroy(reader->context.compressor);
        free(reader->context.picture);
        speechcodec_model_close(reader->own_model);
    }
    free(reader);
}

int speechcodec_reader_follow_models(SpeechcodecReader *reader, SpeechcodecFind find, void *context)
{
    if (!reader)
        return SPEECHCODEC_BAD_ARGUMENT;
    reader->context.follows_models = true;
    reader->context.find = find;
    reader->context.find_context = context;
    return SPEECHCODEC_OK;
}

const SpeechcodecModel *speechcodec_reader_model(const SpeechcodecReader *reader)
{
    return reader ? reader->model : NULL;
}

const SpeechcodecStream *speechcodec_reader_stream(const SpeechcodecReader *reader)
{
    return reader ? &reader->stream : NULL;
}

double speechcodec_reader_stream_start(const SpeechcodecReader *reader)
{
    return reader ? reader->began : SPEECHCODEC_BAD_ARGUMENT;
}

const char *speechcodec_reader_next_tag(const SpeechcodecReader *reader, const char *previous)
{
    return reader ? tags_next(&reader->parser.tags, previous) : NULL;
}

int speechcodec_reader_picture(const SpeechcodecReader *reader, const uint8_t **block)
{
    if (!reader || !block)
        return SPEECHCODEC_BAD_ARGUMENT;
    *block = reader->context.picture;
    return reader->parser.has_picture ? (int)reader->parser.picture_size : 0;
}

int speechcodec_reader_opus(SpeechcodecReader *reader, const uint8_t **packet)
{
    if (!reader || !packet)
        return SPEECHCODEC_BAD_ARGUMENT;
    reader->told_of_opus = true;
    *packet = reader->extras.opus;
    return (int)reader->extras.opus_size;
}

int speechcodec_reader_extras(SpeechcodecReader *reader, SpeechcodecExtras *extras)
{
    if (!reader || !extras)
        return SPEECHCODEC_BAD_ARGUMENT;
    reader->told_of_opus = reader->told_of_right = true;
    *extras = reader->extras;
    return SPEECHCODEC_OK;
}

const char *speechcodec_reader_error(const SpeechcodecReader *reader)
{
    return reader && error_is_set(&reader->context.error)
               ? reader->context.error.message
               : speechcodec_strerror(reader ? reader->status : SPEECHCODEC_BAD_ARGUMENT);
}

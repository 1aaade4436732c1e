/* Cuts frames to --start and --duration, and gives each stream its tags. */
#include "src/convert/stages.h"
#include "src/formats/coded/opus_report.h"
#include "src/formats/tags/metadata.h"

struct Editor {
    FrameSink base;
    FrameSink *next;
    const CodeSource *source;
    const Job *job;
    Progress *progress;
    Span span;
    bool is_stored, is_decoded;
    const CodedStream *from;
    CodedStream stream;
    double skipped;       /* seconds that the source did not pass on */
    double origin;        /* the time at which `from` begins */
    int64_t taken, first; /* frames of `from`: so far, and before those passed on */
    bool open, done;
    OpusReport dropped_music;
    Tags tags;
};

static double frame_time(const Editor *editor, int64_t frame)
{
    return editor->origin + (double)frame * frame_seconds(editor->from->model);
}

static int64_t samples_before(const Editor *editor, int64_t frame)
{
    return speechcodec_frames_to_samples(editor->from->model, frame, editor->from->format.rate);
}

static int64_t samples_until(const Editor *editor, double seconds)
{
    return llround(fmax(0, seconds - editor->origin) * editor->from->format.rate);
}

/* Only a whole stream keeps the place of recording. A quiet input is a server's upload. */
static bool hides_place(const Editor *editor)
{
    const Span span = editor->job->input.span;
    return editor->job->output_format != FORMAT_SPCH || span.start > 0 || span.duration > 0 ||
           editor->source->input->quiet;
}

/* `start` is the time of the result's first sample. */
static void compose_tags(Editor *editor, double start)
{
    const Job *job = editor->job;
    const double left = editor->span.duration > 0 ? span_end(editor->span) - start : 0;
    const Span kept = {start - editor->origin + editor->from->skipped, left};
    const int rate = editor->from->format.rate;
    tags_compose(&editor->tags, editor->source->input,
                 (TagEdit){.span = editor->is_stored ? kept : job->input.span,
                           .recoded = !editor->is_stored,
                           .changes = job->tags,
                           .strips = job->strips_tags,
                           .hides_place = hides_place(editor),
                           .rate = rate,
                           .new_rate = job->output_audio.rate ? job->output_audio.rate : rate});
    editor->stream.tags = &editor->tags;
}

static int open_stream(Editor *editor)
{
    const CodedStream *from = editor->from;
    editor->stream = *from;
    editor->first = editor->taken;
    editor->open = true;
    /* Stored codes start with a whole frame, and decoded ones at the very sample. */
    const double first = frame_time(editor, editor->first),
                 start = editor->is_decoded ? fmax(first, editor->span.start) : first;
    editor->stream.pre_skip = llround((start - first) * from->format.rate);
    if (editor->source->input->tags && !editor->job->player)
        compose_tags(editor, start);
    return editor->next->begin(editor->next, &editor->stream);
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    Editor *editor = (Editor *)base;
    editor->from = stream;
    editor->taken = 0;
    editor->origin = fmax(editor->origin, stream->origin);
    return editor->origin >= editor->span.start ? open_stream(editor) : 0;
}

/* The end of the span or of the stream, as a sample of `from`, or -1. */
static int64_t find_end(const Editor *editor)
{
    const int64_t length = editor->from->length;
    if (editor->span.duration == 0)
        return length;
    const int64_t end = samples_until(editor, span_end(editor->span));
    return length >= 0 && length < end ? length : end;
}

static void set_length(Editor *editor)
{
    const int64_t end = find_end(editor), before = samples_before(editor, editor->first);
    const bool reached =
        end >= 0 && (end <= samples_before(editor, editor->taken) || end == editor->from->length);
    editor->stream.length = !reached ? -1 : end > before ? end - before : 0;
}

static bool has_reached_end(const Editor *editor, int64_t frames)
{
    return editor->span.duration > 0 && frames > 0 &&
           samples_before(editor, frames) >= samples_until(editor, span_end(editor->span));
}

static int take_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    Editor *editor = (Editor *)base;
    const double early = editor->is_decoded ? SPEECHCODEC_PRE_ROLL_SECONDS : 0;
    if (!editor->open &&
        frame_time(editor, editor->taken + 1) > editor->span.start - early + 1e-6 &&
        (editor->from->length < 0 ||
         editor->from->length > samples_until(editor, editor->span.start)) &&
        open_stream(editor) < 0)
        return -1;
    editor->taken++;
    if (!editor->open)
        return 0;
    set_length(editor);
    editor->stream.extras = editor->from->extras;
    editor->dropped_music.now = frame_time(editor, editor->taken - 1);
    if (!job_holds_extras(editor->job))
        opus_report_add(&editor->dropped_music, content_of_extras(&editor->from->extras),
                        frame_seconds(editor->from->model));
    if (progress_advance(editor->progress, frame_seconds(editor->from->model)) < 0 ||
        editor->next->frame(editor->next, frame) < 0)
        return -1;
    /* A decoder gets a frame more, since it holds back the end of each. */
    if (!has_reached_end(editor, editor->taken - editor->is_decoded))
        return 0;
    editor->done = editor->next->end(editor->next) == 0;
    return -1;
}

static int end(FrameSink *base)
{
    Editor *editor = (Editor *)base;
    const CodedStream *from = editor->from;
    if (editor->open) {
        set_length(editor);
        if (editor->next->end(editor->next) < 0)
            return -1;
    }
    editor->open = false;
    editor->origin = from->length >= 0 ? editor->origin + (double)from->length / from->format.rate
                                       : frame_time(editor, editor->taken);
    editor->done = editor->origin >= span_end(editor->span) - 1e-6;
    return editor->done ? -1 : 0;
}

static int finish(FrameSink *base)
{
    FrameSink *next = ((Editor *)base)->next;
    return next->finish(next);
}

Editor *editor_insert(CodeSource *source, Progress *progress, bool is_stored)
{
    const Job *job = progress->job;
    Editor *editor =
        sink_create(sizeof *editor, (FrameSink){begin, take_frame, end, finish, sink_free},
                    source->input->error);
    if (!editor)
        return NULL;
    editor->next = source->sink;
    editor->source = source;
    editor->job = job;
    editor->progress = progress;
    editor->is_stored = is_stored;
    editor->is_decoded = !is_coded_format(job->output_format);
    editor->span = is_stored ? job->input.span : (Span){0};
    source->sink = &editor->base;
    source->unwanted =
        fmax(0, editor->span.start - (editor->is_decoded ? SPEECHCODEC_PRE_ROLL_SECONDS : 0));
    source->skipped = &editor->skipped;
    return editor;
}

/* Tags come late at the end of a pipe, or in a joined file. */
static bool has_late_tags(const Input *input)
{
    for (const char *tag = NULL; (tag = tags_next(input->tags, tag));)
        if (!is_about_encoding(tag))
            return true;
    return input->tags && input->tags->lost_picture;
}

int editor_conclude(Editor *editor, int result)
{
    Input *input = editor->source->input;
    if (result < 0 && !editor->done)
        return -1;
    const double length = fmax(editor->origin, editor->skipped);
    if (!editor->done && editor->span.start > 0 && length <= editor->span.start &&
        !editor->job->input.may_pass_end)
        return fail_past_end(input, length);
    if (editor->dropped_music.count > 0)
        input_warn(input,
                   "has %s, kept as Opus, which only spch and audio can hold; "
                   "here they will sound wrong",
                   opus_report_times(&editor->dropped_music).text);
    if (editor->tags.lost_picture)
        input_warn(input,
                   "a picture is left out: only one is kept, if it is whole and under 16 MB");
    if (cover_of(&editor->tags) && editor->job->output_format == AUDIO_WAV)
        input_warn(input, "its picture is left out, since WAV has no place for one");
    if (!editor->is_stored && !editor->job->player && !editor->job->strips_tags &&
        has_late_tags(input))
        input_warn(input, "tags that come after the audio has begun are left out");
    return 0;
}

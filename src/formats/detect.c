#include "src/formats/detect.h"

#include <string.h>

#include "src/base/words.h"
#include "src/formats/coded/npy.h"
#include "src/formats/joins.h"
#include "src/formats/ogg_page.h"

enum { SEARCH_SIZE = 1 << 16, OGG_FIRST_PAGES = 4096 };

/*
 * libsndfile detects the format itself from the first bytes, so it gets only files that match
 * there.
 */
static const struct {
    size_t offset;
    const char *magic;
    int (*read)(AudioReader *reader);
} signatures[] = {
    {0, "RIFX", read_with_sndfile},
    {0, "fLaC", read_flac},
    {8, "WAVE", read_wav},
    {0, "FORM", read_with_sndfile},
    {0, ".snd", read_with_sndfile},
    {0, "dns.", read_with_sndfile},
    {0, "caff", read_with_sndfile},
    {0, "riff\x2E\x91", read_with_sndfile},
    {0, "NIST_1A", read_with_sndfile},
    {0, "Creative Voi", read_with_sndfile},
};

/* Video and Skeleton come first in a file, so a track that we read may be on a later page. */
static bool has_own_codec(Input *input, const OggPage *page)
{
    if (page_starts_with(&page->parsed, "OpusHead") ||
        page_starts_with(&page->parsed, "\001vorbis"))
        return true;
    const Bytes held = input_peek(input, OGG_FIRST_PAGES);
    const size_t size = held.size < OGG_FIRST_PAGES ? held.size : OGG_FIRST_PAGES;
    return memmem(held.bytes, size, "OpusHead", 8) || memmem(held.bytes, size, "\001vorbis", 7);
}

static int detect_ogg(Detection *detection, Input *input)
{
    OggPage page;
    if (!ogg_peek_page(input, &page, 0))
        return INPUT_FAIL(input,
                          "the Ogg stream is truncated or damaged before its first whole page");
    if (!ogg_page_bos(&page.ogg)) {
        *detection =
            (Detection){.read_codes = read_spch, .headless = true, .serial = page.parsed.serial};
    } else if (page_starts_with(&page.parsed, SPCH_MAGIC)) {
        detection->read_codes = read_spch;
        Error cause = {0};
        if (spch_get_header(&detection->header, &page.parsed, &cause) < 0)
            return INPUT_FAIL(input, "%s", cause.message);
    } else {
        detection->read_audio = page_starts_with(&page.parsed, "\177FLAC") ? read_flac
                                : has_own_codec(input, &page)              ? read_ogg
                                                                           : read_with_ffmpeg;
    }
    return 0;
}

/* Ogg and MP3 can be picked up after a damaged or missing start. */
static int search_for_content(Detection *detection, Input *input, bool tagged)
{
    Bytes held = input_peek(input, SEARCH_SIZE);
    const size_t size = held.size < SEARCH_SIZE ? held.size : SEARCH_SIZE;
    if (memmem(held.bytes, size, "OggS", 5))
        return detect_ogg(detection, input);
    if (holds_kiss(held)) {
        detection->read_codes = read_kiss;
        return 0;
    }
    for (size_t offset = 0; offset < size; offset++) {
        if (mp3_frames_at(input, offset, MP3_SURE_FRAMES)) {
            if (!tagged)
                input_warn(input, "skipped %zu damaged bytes before the first MP3 frame", offset);
            input_skip(input, (int64_t)offset);
            detection->read_audio = read_mp3;
            return 0;
        }
    }
    detection->read_audio = read_with_ffmpeg;
    return 0;
}

/* Only for a clear message: ffmpeg is not allowed to read these either. */
static bool is_playlist(Input *input)
{
    static const char *const starts[] = {
        "#EXTM3U", "\xEF\xBB\xBF#EXTM3U", "ffconcat", "[playlist]", "<MPD", "<ASX", "<asx"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (input_starts_with(input, starts[i]))
            return true;
    if (!input_starts_with(input, "<?xml"))
        return false;
    const Bytes held = input_peek(input, 256);
    return memmem(held.bytes, held.size, "<MPD", 4) ||
           memmem(held.bytes, held.size, "<playlist", 9);
}

static int read_nothing(AudioReader *reader)
{
    input_warn(reader->input, "is empty");
    return reader_begin(reader, "empty", 16000, 1);
}

static int detect_by_content(Detection *detection, Input *input)
{
    const bool tagged = skip_tags(input);
    const Bytes held = input_peek(input, MARK_SIZE);
    /* These come first, because the bytes after their magic may spell another format's. */
    if (bytes_match(held, 0, "OggS"))
        return detect_ogg(detection, input);
    if (bytes_match(held, 0, NPY_MAGIC) || starts_with_kiss(held)) {
        detection->read_codes = starts_with_kiss(held) ? read_kiss : read_npy;
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (bytes_match(held, signatures[i].offset, signatures[i].magic)) {
            detection->read_audio = signatures[i].read;
            return 0;
        }
    }
    if (is_playlist(input))
        return INPUT_FAIL(input,
                          "is a playlist, and those are not followed; name the recording itself");
    if (held.size == 0 && !tagged)
        detection->read_audio = read_nothing;
    else if (held.size == 0)
        return INPUT_FAIL(input, "holds a tag, but no audio");
    else if (mp3_frames_at(input, 0, 3))
        detection->read_audio = read_mp3;
    else if (is_for_ffmpeg(input))
        detection->read_audio = read_with_ffmpeg;
    else
        return search_for_content(detection, input, tagged);
    return 0;
}

int detect_input(Detection *detection, Input *input, const InputOptions *options)
{
    *detection = (Detection){.read_codes = options->format == INPUT_PACKETS ? read_packets
                                           : options->format == INPUT_KISS  ? read_kiss
                                                                            : NULL};
    if (options->format == INPUT_BY_CONTENT && detect_by_content(detection, input) < 0)
        return -1;
    return error_is_set(input->error) ? -1 : 0;
}

int check_headless(const Detection *detection, Input *input, const SpeechcodecModel *model)
{
    uint8_t id[sizeof detection->serial];
    put_le(id, detection->serial, sizeof id);
    if (detection->headless && !speechcodec_model_find(model, id, sizeof id))
        return INPUT_FAIL(input,
                          "the Ogg stream's header is damaged or missing, and its pages are not "
                          "from the model %s",
                          speechcodec_model_name(model));
    return 0;
}

/* Passes over tags and stray bytes. Returns whether another file follows them. */
static bool find_joined_file(AudioReader *reader)
{
    Input *input = reader->input;
    int64_t stray = 0;
    for (bool fresh = true;; fresh = false) {
        fresh |= skip_tags(input);
        const bool found = mark_ahead(input) & MARK_FILE ||
                           (fresh && (mp3_frames_at(input, 0, 3) || is_for_ffmpeg(input)) &&
                            !input_starts_with(input, "OggS"));
        const size_t size =
            found ? 0
                  : bytes_before_mark(input, MARK_FILE | MARK_TAG, input->position, 1, SEARCH_SIZE);
        if (size == 0) {
            reader_warn_ignored(reader, stray);
            return found;
        }
        /* Zeros are padding. */
        const uint8_t *bytes = input_peek(input, 0).bytes;
        stray += bytes[0] != 0 || memcmp(bytes, bytes + 1, size - 1) != 0 ? (int64_t)size : 0;
        input_skip(input, (int64_t)size);
    }
}

/* If a concatenated file cannot be opened, the audio before it is still kept. */
static int read_joined_file(AudioReader *reader)
{
    Input *input = reader->input;
    const double seconds = reader->seconds;
    const int64_t start = input->position;
    Detection detection = {0};
    reader->kind = NULL;
    if (detect_by_content(&detection, input) == 0 &&
        (detection.read_audio ? detection.read_audio(reader)
                              : INPUT_FAIL(input, "is codes, not audio")) == 0)
        return 0;
    const Fault fault = input->error->fault;
    if ((fault != FAULT_INPUT && fault != FAULT_NO_AUDIO) || input->unreadable ||
        reader->seconds > seconds)
        return -1;
    const Error cause = *input->error;
    *input->error = (Error){0};
    reader->lost_any = true;
    input_warn(input, "dropped the file that is joined on at %.2f s (%s)", seconds, cause.message);
    skip_to_mark(input, MARK_FILE, start, INT64_MAX);
    return 0;
}

static int read_files(const Detection *detection, AudioReader *reader)
{
    if (detection->read_audio(reader) < 0)
        return -1;
    const char *first_kind = reader->kind;
    while (!error_is_set(reader->input->error) && find_joined_file(reader))
        if (read_joined_file(reader) < 0)
            return -1;
    reader->kind = first_kind;
    return 0;
}

int read_detected_audio(const Detection *detection, AudioReader *reader,
                        const InputOptions *options)
{
    reader->span = options->span;
    if ((detection->read_audio ? read_files(detection, reader)
                               : read_raw(reader, options->raw_encoding, options->raw_format)) < 0)
        return reader->reached_end ? 0 : -1;
    if (reader->span.start > 0 && reader->seconds <= reader->span.start && !options->may_pass_end)
        return fail_past_end(reader->input, reader->seconds);
    return reader->lost_any && !reader->kept_any
               ? INPUT_FAIL(reader->input, "truncated or damaged; none of its audio could be saved")
               : 0;
}

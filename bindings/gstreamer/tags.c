#include "bindings/gstreamer/tags.h"

#include <gst/tag/tag.h>
#include <stdio.h>

#define PICTURE_KEY "METADATA_BLOCK_PICTURE="
#define CHAPTER_KEY "CHAPTER"

enum { MAX_CHAPTERS = 999 };

static void append_number(GString *header, size_t number)
{
    const uint32_t stored = GUINT32_TO_LE(number);
    g_string_append_len(header, (const char *)&stored, sizeof stored);
}

static void append_comment(GString *header, const char *comment, uint32_t *count)
{
    append_number(header, strlen(comment));
    g_string_append(header, comment);
    GST_WRITE_UINT32_LE(header->str + sizeof(uint32_t), ++*count);
}

/* GStreamer takes a picture block only inside a Vorbis comment header, so one is made. */
GstTagList *read_tags(const SpeechcodecReader *reader)
{
    g_autoptr(GString) header = g_string_new(NULL);
    uint32_t count = 0;
    append_number(header, 0);
    append_number(header, count);
    for (const char *tag = NULL; (tag = speechcodec_reader_next_tag(reader, tag));)
        if (!g_str_has_prefix(tag, CHAPTER_KEY))
            append_comment(header, tag, &count);
    const uint8_t *block;
    const int size = speechcodec_reader_picture(reader, &block);
    if (size > 0) {
        g_autofree char *encoded = g_base64_encode(block, size);
        g_autofree char *comment = g_strconcat(PICTURE_KEY, encoded, NULL);
        append_comment(header, comment, &count);
    }
    GstTagList *tags =
        gst_tag_list_from_vorbiscomment((uint8_t *)header->str, header->len, NULL, 0, NULL);
    return tags ? tags : gst_tag_list_new_empty();
}

static const char *chapter_value(const SpeechcodecReader *reader, int number, const char *suffix)
{
    g_autofree char *key = g_strdup_printf(CHAPTER_KEY "%03d%s=", number, suffix);
    for (const char *tag = NULL; (tag = speechcodec_reader_next_tag(reader, tag));)
        if (g_str_has_prefix(tag, key))
            return tag + strlen(key);
    return NULL;
}

/* For HH:MM:SS.mmm. */
static int64_t parse_time(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    double seconds = 0;
    for (char **part = parts; *part; part++)
        seconds = 60 * seconds + g_ascii_strtod(*part, NULL);
    return seconds >= 0 && seconds < INT32_MAX ? (int64_t)(1e3 * seconds + 0.5) * GST_MSECOND : 0;
}

GstToc *read_chapters(const SpeechcodecReader *reader, GstClockTime duration)
{
    GstToc *toc = NULL;
    GstTocEntry *last = NULL;
    for (int64_t number = 0, last_start = 0; number <= MAX_CHAPTERS; number++) {
        const char *time = chapter_value(reader, (int)number, ""),
                   *name = time ? chapter_value(reader, (int)number, "NAME") : NULL;
        if (!time)
            continue;
        const int64_t start = parse_time(time);
        if (last)
            gst_toc_entry_set_start_stop_times(last, last_start, start);
        g_autofree char *id = g_strdup_printf("%d", (int)number);
        last = gst_toc_entry_new(GST_TOC_ENTRY_TYPE_CHAPTER, id);
        gst_toc_entry_set_start_stop_times(last, last_start = start, (int64_t)duration);
        if (name)
            gst_toc_entry_set_tags(last, gst_tag_list_new(GST_TAG_TITLE, name, NULL));
        toc = toc ? toc : gst_toc_new(GST_TOC_SCOPE_GLOBAL);
        gst_toc_append_entry(toc, last);
    }
    return toc;
}

typedef struct {
    SpeechcodecWriter *writer;
    GPtrArray *pictures; /* as comments. The writer takes one, after the tags */
    int chapters, refused;
} Writing;

static void write_comment(Writing *writing, char *comment)
{
    if (g_str_has_prefix(comment, PICTURE_KEY)) {
        g_ptr_array_add(writing->pictures, comment);
        return;
    }
    writing->refused += speechcodec_writer_add_tag(writing->writer, comment) < 0;
    g_free(comment);
}

/* Tags about the source's encoding are no longer true, and a preview is not the cover. */
static void write_tag(const GstTagList *tags, const char *name, void *context)
{
    if (g_str_has_prefix(name, "encoder") || g_str_has_prefix(name, "replaygain") ||
        g_str_equal(name, GST_TAG_PREVIEW_IMAGE))
        return;
    g_autoptr(GList) comments = gst_tag_to_vorbis_comments(tags, name);
    for (GList *each = comments; each; each = each->next)
        write_comment(context, each->data);
}

// NOLINTNEXTLINE(misc-no-recursion): editions hold chapters, and those may hold more.
static void write_chapters(Writing *writing, const GList *entries)
{
    for (; entries; entries = entries->next) {
        const GstTocEntry *entry = entries->data;
        const GstTagList *tags = gst_toc_entry_get_tags(entry);
        const char *name;
        int64_t start;
        if (gst_toc_entry_is_sequence(entry) &&
            gst_toc_entry_get_start_stop_times(entry, &start, NULL) && start >= 0) {
            const int number = ++writing->chapters, seconds = (int)(start / GST_SECOND);
            write_comment(writing, g_strdup_printf(CHAPTER_KEY "%03d=%02d:%02d:%02d.%03d", number,
                                                   seconds / 3600, seconds / 60 % 60, seconds % 60,
                                                   (int)(start / GST_MSECOND % 1000)));
            if (tags && gst_tag_list_peek_string_index(tags, GST_TAG_TITLE, 0, &name))
                write_comment(writing, g_strdup_printf(CHAPTER_KEY "%03dNAME=%s", number, name));
        }
        write_chapters(writing, gst_toc_entry_get_sub_entries(entry));
    }
}

int write_tags(SpeechcodecWriter *writer, const GstTagList *tags, const GstToc *chapters)
{
    g_autoptr(GPtrArray) pictures = g_ptr_array_new_with_free_func(g_free);
    Writing writing = {.writer = writer, .pictures = pictures};
    if (tags)
        gst_tag_list_foreach(tags, write_tag, &writing);
    if (chapters)
        write_chapters(&writing, gst_toc_get_entries(chapters));
    for (unsigned i = 0; i < pictures->len; i++) {
        size_t size;
        g_autofree uint8_t *block =
            g_base64_decode((char *)pictures->pdata[i] + strlen(PICTURE_KEY), &size);
        writing.refused += speechcodec_writer_add_picture(writer, block, size) < 0;
    }
    return writing.refused;
}

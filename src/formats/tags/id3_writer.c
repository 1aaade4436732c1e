#include <stdio.h>

#include "src/formats/tags/chapters.h"
#include "src/formats/tags/id3.h"
#include "src/formats/tags/names.h"

enum { FRAME_HEADER = 10, UTF_8 = 3, MOST_LISTED = 255, TOP_LEVEL_AND_ORDERED = 3 };

static void put_syncsafe(uint8_t *at, size_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = value >> 7 * (3 - i) & 0x7F;
}

static uint8_t *put_milliseconds(uint8_t *at, double seconds)
{
    const uint32_t value = (uint32_t)fmin(round(seconds * 1000), UINT32_MAX);
    for (int i = 0; i < 4; i++)
        *at++ = (uint8_t)(value >> 8 * (3 - i));
    return at;
}

static uint8_t *begin_frame(uint8_t *at, const char *name)
{
    return put_le(put_bytes(at, name, 4), 0, FRAME_HEADER - 4);
}

static uint8_t *end_frame(uint8_t *frame, uint8_t *end)
{
    put_syncsafe(frame + 4, end - frame - FRAME_HEADER);
    return end;
}

static uint8_t *put_text_frame(uint8_t *frame, Text key, const char *value)
{
    const char *name = translate_tag(key, NAME_VORBIS, NAME_ID3);
    uint8_t *at = put_le(begin_frame(frame, name ? name : "TXXX"), UTF_8, 1);
    if (!name)
        at = put_le(put_bytes(at, key.start, key.size), 0, 1);
    else if (name[0] != 'T')
        at = put_bytes(at, "XXX", 4); /* an unknown language, and no description */
    return end_frame(frame, put_bytes(at, value, strlen(value)));
}

static uint8_t *put_chapter_id(uint8_t *at, int index)
{
    return at + snprintf((char *)at, 16, "ch%d", index) + 1;
}

static uint8_t *put_contents(uint8_t *frame, int chapters)
{
    const int listed = chapters < MOST_LISTED ? chapters : MOST_LISTED;
    uint8_t *at = put_bytes(begin_frame(frame, "CTOC"), "toc", 4);
    at = put_le(put_le(at, TOP_LEVEL_AND_ORDERED, 1), listed, 1);
    for (int i = 0; i < listed; i++)
        at = put_chapter_id(at, i);
    return end_frame(frame, at);
}

static uint8_t *put_chapter(uint8_t *frame, int index, const Chapter *chapter, double end)
{
    uint8_t *at = put_chapter_id(begin_frame(frame, "CHAP"), index);
    at = put_milliseconds(put_milliseconds(at, chapter->seconds), fmax(chapter->seconds, end));
    at = put_le(at, UINT64_MAX, 8); /* no byte offsets */
    return end_frame(frame,
                     chapter->name ? put_text_frame(at, text_of("TITLE"), chapter->name) : at);
}

/* A frame may occur only once, so further values of a key join it. */
static uint8_t *put_tags(uint8_t *at, const Tags *tags)
{
    uint8_t *frame = NULL;
    for (const char *tag = NULL, *last = ""; (tag = tags_next(tags, tag)); last = tag) {
        const char *value = tag_value(tag);
        if (is_chapter_tag(tag))
            continue;
        if (frame && strncmp(tag, last, value - tag) == 0)
            at = end_frame(frame, put_bytes(put_le(at, 0, 1), value, strlen(value)));
        else
            at = put_text_frame(frame = at, tag_key(tag), value);
    }
    return at;
}

size_t id3_build(uint8_t *bytes, const Tags *tags, double seconds)
{
    Chapters chapters;
    chapters_find(&chapters, tags);
    uint8_t *at = put_tags(put_le(put_bytes(bytes, "ID3\4", 4), 0, ID3_HEADER - 4), tags);
    if (chapters.count > 0)
        at = put_contents(at, chapters.count);
    for (int i = 0; i < chapters.count; i++)
        at = put_chapter(at, i, &chapters.all[i],
                         i + 1 < chapters.count ? chapters.all[i + 1].seconds : seconds);
    put_syncsafe(bytes + 6, at - bytes - ID3_HEADER);
    return at - bytes;
}

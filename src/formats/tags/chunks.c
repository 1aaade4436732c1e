#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/words.h"
#include "src/formats/joins.h"
#include "src/formats/tags/metadata.h"

enum { CHUNK_HEADER = 8, CUE_SIZE = 24, MOST_CHUNKS = 256 };

static Text text_in(const uint8_t *bytes, size_t size)
{
    return (Text){(const char *)bytes, strnlen((const char *)bytes, size)};
}

static void take_list(Tags *tags, Bytes list)
{
    const bool is_info = memcmp(list.bytes, "INFO", 4) == 0;
    for (size_t at = 4, size; at + CHUNK_HEADER <= list.size; at += CHUNK_HEADER + size) {
        at += list.bytes[at] == 0; /* not every writer pads */
        if (at + CHUNK_HEADER > list.size)
            return;
        const uint8_t *item = list.bytes + at, *body = item + CHUNK_HEADER;
        if ((size = get_le(item + 4, 4)) > list.size - at - CHUNK_HEADER) {
            tags->damaged |= is_info;
            return;
        }
        const Text name = {(const char *)item, 4};
        const char *key = translate_tag(name, NAME_RIFF, NAME_VORBIS);
        if (is_info)
            add_tag_once(tags, key ? text_of(key) : name, text_in(body, size));
        else if (memcmp(item, "labl", 4) == 0 && size > 4)
            chapter_add_name(tags, get_le(body, 4), text_in(body + 4, size - 4));
    }
}

static void take_id3(Tags *tags, Bytes body)
{
    struct {
        Tags older;
        uint8_t bytes[INPUT_MAX_PEEK];
    } *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    copy->older = *tags;
    tags_clear(tags);
    id3_parse(tags, memcpy(copy->bytes, body.bytes, body.size), body.size);
    for (const char *tag = NULL; (tag = tags_next(&copy->older, tag));)
        add_tag_once(tags, tag_key(tag), text_of(tag_value(tag)));
    tags->damaged |= copy->older.damaged;
    tags->overflowed |= copy->older.overflowed;
    free(copy);
}

/* A Broadcast WAV's bext chunk (EBU Tech 3285) starts with these texts, and then its time
 * reference. */
static const struct {
    const char *key;
    size_t size;
} bext_texts[] = {{"DESCRIPTION", 256},
                  {"ORIGINATOR", 32},
                  {"ORIGINATOR_REFERENCE", 32},
                  {"ORIGINATION_DATE", 10},
                  {"ORIGINATION_TIME", 8}};

enum { BEXT_TIME_AT = 338, BEXT_SIZE = 602 };

static void take_bext(Tags *tags, Bytes body)
{
    const uint8_t *at = body.bytes;
    for (size_t i = 0; i < COUNT_OF(bext_texts); at += bext_texts[i++].size)
        add_tag_once(tags, text_of(bext_texts[i].key), text_in(at, bext_texts[i].size));
    char samples[24];
    snprintf(samples, sizeof samples, "%" PRIu64, get_le(at, 8));
    if (get_le(at, 8) > 0)
        add_tag_once(tags, text_of(TIME_REFERENCE), text_of(samples));
    if (body.size > BEXT_SIZE)
        add_tag_once(tags, text_of("CODING_HISTORY"),
                     text_trimmed(text_in(body.bytes + BEXT_SIZE, body.size - BEXT_SIZE)));
}

void chunk_peek_tags(Input *input, const uint8_t name[4], int64_t size, int rate)
{
    const bool is_id3 = strncasecmp((const char *)name, "id3 ", 4) == 0,
               is_list = memcmp(name, "LIST", 4) == 0, is_cues = memcmp(name, "cue ", 4) == 0;
    Tags *tags = input->tags;
    if (!tags || !(is_id3 || is_list || is_cues || memcmp(name, "bext", 4) == 0))
        return;
    const size_t wanted = size < INPUT_MAX_PEEK ? (size_t)size : INPUT_MAX_PEEK;
    Bytes body = input_peek(input, wanted);
    body.size = body.size < wanted ? body.size : wanted;
    if (is_id3) {
        take_id3(tags, body);
    } else if (is_list && body.size >= 4) {
        take_list(tags, body);
    } else if (is_cues) {
        for (size_t at = 4; rate > 0 && at + CUE_SIZE <= body.size; at += CUE_SIZE)
            chapter_add_time(tags, get_le(body.bytes + at, 4),
                             (double)get_le(body.bytes + at + CUE_SIZE - 4, 4) / rate);
    } else if (body.size >= BEXT_TIME_AT + 8) {
        take_bext(tags, body);
    }
}

bool chunks_peek_tags(Input *input, int64_t offset, bool big_endian, int rate)
{
    if (!input->tags || !S_ISREG(input->status.st_mode))
        return false;
    const int64_t position = input->position, here = input_make_seekable(input);
    int64_t at = here + offset;
    for (int i = 0; i < MOST_CHUNKS && at < input->status.st_size; i++) {
        uint8_t header[CHUNK_HEADER];
        input_seek(input, at);
        if (mark_ahead(input) & MARK_FILE || input_read(input, header, CHUNK_HEADER) < CHUNK_HEADER)
            break;
        const int64_t size = (int64_t)(big_endian ? get_be : get_le)(header + 4, 4);
        chunk_peek_tags(input, header, size, rate);
        at += CHUNK_HEADER + size + size % 2;
    }
    input_seek(input, here);
    input->position = position;
    return true;
}

static uint8_t *end_chunk(uint8_t *chunk, const char *name, uint8_t *end)
{
    const size_t size = end - chunk - CHUNK_HEADER;
    put_le(put_bytes(chunk, name, 4), size, 4);
    return put_le(end, 0, (int)(size % 2));
}

static uint8_t *put_bext(uint8_t *chunk, const Tags *tags)
{
    const char *samples = tags_find(tags, text_of(TIME_REFERENCE));
    if (!samples && !tags_find(tags, text_of("ORIGINATION_DATE")))
        return chunk;
    uint8_t *const body = memset(chunk + CHUNK_HEADER, 0, BEXT_SIZE), *at = body;
    for (size_t i = 0; i < COUNT_OF(bext_texts); at += bext_texts[i++].size) {
        const char *value = tags_find(tags, text_of(bext_texts[i].key));
        if (value)
            put_bytes(at, value,
                      utf8_valid_size((Text){value, strnlen(value, bext_texts[i].size)}));
    }
    put_le(at, samples ? strtoull(samples, NULL, 10) : 0, 8);
    return end_chunk(chunk, "bext", body + BEXT_SIZE);
}

static uint8_t *put_id3(uint8_t *chunk, const Tags *tags, double seconds, const Cover *cover)
{
    uint8_t *tag = chunk + CHUNK_HEADER;
    return end_chunk(chunk, "id3 ",
                     tag + id3_add_picture(tag, id3_build(tag, tags, seconds), cover));
}

size_t chunks_build_id3(uint8_t *bytes, const Tags *tags, double seconds)
{
    return put_id3(bytes, tags, seconds, cover_of(tags)) - bytes;
}

size_t chunks_build(uint8_t *bytes, const Tags *tags, double seconds)
{
    uint8_t *const items = put_bytes(bytes + CHUNK_HEADER, "INFO", 4), *at = items;
    bool complete = true;
    for (const char *tag = NULL; (tag = tags_next(tags, tag));) {
        const char *name = translate_tag(tag_key(tag), NAME_VORBIS, NAME_RIFF),
                   *value = tag_value(tag);
        if (name && tags_find(tags, tag_key(tag)) == value)
            at = end_chunk(at, name, put_bytes(at + CHUNK_HEADER, value, strlen(value) + 1));
        else
            complete = false;
    }
    at = put_bext(at > items ? end_chunk(bytes, "LIST", at) : bytes, tags);
    return (complete ? at : put_id3(at, tags, seconds, NULL)) - bytes;
}

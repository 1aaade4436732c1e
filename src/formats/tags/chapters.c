#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/formats/tags/metadata.h"

#define PREFIX "CHAPTER"
#define PREFIX_SIZE (sizeof PREFIX - 1)

/* Returns what follows the number, or NULL if it is not a chapter's tag. */
static const char *parse_key(const char *tag, unsigned long *number)
{
    if (strncmp(tag, PREFIX, PREFIX_SIZE) != 0 || !isdigit((uint8_t)tag[PREFIX_SIZE]))
        return NULL;
    char *part;
    *number = strtoul(tag + PREFIX_SIZE, &part, 10);
    return *part == '=' || strncmp(part, "NAME=", 5) == 0 || strncmp(part, "URL=", 4) == 0 ? part
                                                                                           : NULL;
}

bool is_chapter_tag(const char *tag)
{
    return parse_key(tag, &(unsigned long){0}) != NULL;
}

/* An insertion sort, which is stable: chapters with equal times keep their order. */
static void sort_numbered(Chapters *chapters)
{
    Chapter *all = chapters->all;
    for (int number = 0; number <= MAX_CHAPTERS; number++) {
        const Chapter chapter = all[number];
        chapters->incomplete |= chapter.seconds < 0 && (chapter.name || chapter.url);
        if (chapter.seconds < 0)
            continue;
        int at = chapters->count++;
        for (; at > 0 && all[at - 1].seconds > chapter.seconds; at--)
            all[at] = all[at - 1];
        all[at] = chapter;
    }
}

void chapters_find(Chapters *chapters, const Tags *tags)
{
    chapters->count = 0;
    chapters->incomplete = false;
    for (int i = 0; i <= MAX_CHAPTERS; i++)
        chapters->all[i] = (Chapter){.seconds = -1};
    for (const char *tag = NULL; (tag = tags_next(tags, tag));) {
        unsigned long number;
        const char *part = parse_key(tag, &number);
        if (!part)
            continue;
        if (number > MAX_CHAPTERS)
            chapters->incomplete = true;
        else if (*part == '=')
            chapters->incomplete |= !parse_time(tag_value(tag), &chapters->all[number].seconds);
        else
            *(*part == 'N' ? &chapters->all[number].name : &chapters->all[number].url) =
                tag_value(tag);
    }
    sort_numbered(chapters);
}

static void add_part(Tags *tags, unsigned number, const char *part, Text value)
{
    char key[32];
    snprintf(key, sizeof key, PREFIX "%03u%s", number, part);
    if (value.size > 0)
        tags_add(tags, text_of(key), value);
}

void chapter_add_time(Tags *tags, unsigned number, double seconds)
{
    if (seconds >= 0 && seconds <= MAX_TIME)
        add_part(tags, number, "", text_of(format_exact_time(seconds).text));
    else
        tags->damaged = true;
}

void chapter_add_name(Tags *tags, unsigned number, Text name)
{
    add_part(tags, number, "NAME", name);
}

void chapter_add_url(Tags *tags, unsigned number, Text url)
{
    add_part(tags, number, "URL", url);
}

void chapters_add_within(Tags *tags, const Chapters *chapters, Span span)
{
    unsigned number = 0;
    for (int i = 0; i < chapters->count && chapters->all[i].seconds < span_end(span); i++) {
        const Chapter *chapter = &chapters->all[i];
        if (span.start > 0 && i + 1 < chapters->count && chapter[1].seconds <= span.start)
            continue;
        chapter_add_time(tags, ++number, fmax(0, chapter->seconds - span.start));
        chapter_add_name(tags, number, text_of(chapter->name ? chapter->name : ""));
        chapter_add_url(tags, number, text_of(chapter->url ? chapter->url : ""));
    }
}

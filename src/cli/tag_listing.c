/* The tags and chapters of --info. */
#include <stdio.h>

#include "src/cli/commands.h"
#include "src/formats/tags/chapters.h"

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

void print_tags(const Tags *tags)
{
    for (const char *tag = NULL; (tag = tags_next(tags, tag));) {
        if (is_chapter_tag(tag))
            continue;
        printf("tag %.*s: ", (int)tag_key(tag).size, tag);
        print_value(tag_value(tag));
    }
    Chapters chapters;
    chapters_find(&chapters, tags);
    for (int i = 0; i < chapters.count; i++) {
        const Chapter *chapter = &chapters.all[i];
        printf("chapter %d: %s%s", i + 1, format_exact_time(chapter->seconds).text,
               chapter->name ? " " : "");
        print_value(chapter->name ? chapter->name : "");
    }
}

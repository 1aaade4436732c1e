#include "src/formats/tags/compose.h"

#include "src/formats/tags/names.h"

/* Puts the chapters last, in order, as other programs need them. */
static void tidy(Tags *to, const Tags *from, Span span, bool recoded)
{
    Chapters chapters;
    chapters_find(&chapters, from);
    tags_clear(to);
    for (const char *tag = NULL; (tag = tags_next(from, tag));)
        if (*tag_value(tag) && !is_chapter_tag(tag) && !(recoded && is_about_encoding(tag)))
            tags_add_pair(to, text_of(tag));
    chapters_add_within(to, &chapters, span);
    to->overflowed |= from->overflowed;
    to->damaged |= from->damaged || chapters.incomplete;
    to->had_picture = from->had_picture;
}

/* Adds the user's tags first, so that only the source's can be dropped for lack of room. */
static void merge(Tags *to, const Tags *from, const Tags *changes)
{
    tags_clear(to);
    for (const char *tag = NULL; (tag = tags_next(changes, tag));)
        if (*tag_value(tag))
            tags_add_pair(to, text_of(tag));
    for (const char *tag = NULL; (tag = tags_next(from, tag));)
        if (!tags_find(changes, tag_key(tag)))
            tags_add_pair(to, text_of(tag));
    to->overflowed |= from->overflowed;
    to->damaged = from->damaged;
    to->had_picture = from->had_picture;
}

void tags_compose(Tags *result, Input *input, TagEdit edit)
{
    tidy(result, input->tags, edit.span, edit.recoded);
    if (edit.changes) {
        merge(input->tags, result, edit.changes);
        tidy(result, input->tags, (Span){0}, false);
    }
    tags_clear(input->tags);
    if (result->overflowed)
        input_warn(input, "tags past the limit of %d bytes are left out", MAX_TAG_BYTES);
    if (result->damaged)
        input_warn(input,
                   "left out tags or chapters that are damaged, that lack a time, or that are "
                   "numbered past %d",
                   MAX_CHAPTERS);
}

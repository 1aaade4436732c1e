#include "src/formats/tags/ffmetadata.h"

#include <stdlib.h>

#include "src/formats/tags/chapters.h"
#include "src/formats/tags/names.h"

static void take_chapter_line(Ffmetadata *list, const char *line)
{
    const char *value = tag_value(line);
    if (strncmp(line, "TIMEBASE=", 9) == 0) {
        char *slash;
        const double above = strtod(value, &slash);
        list->time_base = *slash ? above / fmax(1, strtod(slash + 1, NULL)) : 0;
    } else if (strncmp(line, "START=", 6) == 0) {
        chapter_add_time(list->tags, list->chapters,
                         fmax(0, strtod(value, NULL) * list->time_base));
    } else if (strncmp(line, "title=", 6) == 0) {
        chapter_add_name(list->tags, list->chapters, text_of(value));
    }
}

static void take_line(Ffmetadata *list, const char *line)
{
    if (line[0] == '[') {
        list->in_section = true;
        list->chapters += strcmp(line, "[CHAPTER]") == 0;
    }
    if (line[0] == ';' || !strchr(line, '='))
        return;
    const char *known = translate_tag(tag_key(line), NAME_FFMPEG, NAME_VORBIS);
    if (list->chapters)
        take_chapter_line(list, line);
    else if (!list->in_section)
        tags_add(list->tags, known ? text_of(known) : tag_key(line), text_of(tag_value(line)));
}

int ffmetadata_take(void *ffmetadata, Bytes text)
{
    Ffmetadata *list = ffmetadata;
    for (size_t i = 0; i < text.size; i++) {
        const char letter = (char)text.bytes[i];
        if (letter == '\n' && !list->escaped) {
            list->line[list->size] = '\0';
            list->size = 0;
            take_line(list, list->line);
        } else if ((letter != '\\' || list->escaped) && list->size + 1 < sizeof list->line) {
            list->line[list->size++] = letter;
        }
        list->escaped = letter == '\\' && !list->escaped;
    }
    return 0;
}

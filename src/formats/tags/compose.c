#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/words.h"
#include "src/formats/tags/metadata.h"

/* If two rows share a name, the first is used for writing. */
static const char *const names[][NAMINGS] = {
    {"TITLE", "TIT2", "TT2", "INAM"},
    {"ARTIST", "TPE1", "TP1", "IART"},
    {"ALBUM", "TALB", "TAL", "IPRD"},
    {"ALBUMARTIST", "TPE2", "TP2", NULL, "album_artist"},
    {"DATE", "TDRC", NULL, "ICRD"},
    {"DATE", "TYER", "TYE"},
    {"GENRE", "TCON", "TCO", "IGNR"},
    {"COMMENT", "COMM", "COM", "ICMT"},
    {"LYRICS", "USLT", "ULT"},
    {"TRACKNUMBER", "TRCK", "TRK", "ITRK", "track"},
    {"TRACKNUMBER", NULL, NULL, "IPRT"},
    {"DISCNUMBER", "TPOS", "TPA", NULL, "disc"},
    {"COMPOSER", "TCOM", "TCM"},
    {"NARRATOR", NULL, NULL, NULL, "[169]nrt"},
    {"CONDUCTOR", "TPE3", "TP3"},
    {"COPYRIGHT", "TCOP", "TCR", "ICOP"},
    {"PUBLISHER", "TPUB", "TPB"},
    {"LANGUAGE", "TLAN", "TLA", "ILNG"},
    {"SUBTITLE", "TIT3", "TT3"},
    {"GROUPING", "TIT1", "TT1"},
    {"ISRC", "TSRC", "TRC"},
    {"ENCODED-BY", "TENC", "TEN", "ITCH", "encoded_by"},
    {"ENCODER", "TSSE", "TSS", "ISFT"},
    {"ARTISTSORT", "TSOP", "TSP", NULL, "sort_artist"},
    {"ALBUMSORT", "TSOA", "TSA", NULL, "sort_album"},
    {"TITLESORT", "TSOT", "TST", NULL, "sort_name"},
    {"ALBUMARTISTSORT", "TSO2", "TS2", NULL, "sort_album_artist"},
    {"COMPOSERSORT", "TSOC", "TSC", NULL, "sort_composer"},
    {"ORIGINALDATE", "TDOR"},
    {"ORIGINALDATE", "TORY", "TOR"},
    {"RELEASEDATE", "TDRL"},
    {"ORIGINALARTIST", "TOPE", "TOA"},
    {"ORIGINALALBUM", "TOAL", "TOT"},
    {"ORIGINALFILENAME", "TOFN", "TOF"},
    {"LYRICIST", "TEXT", "TXT"},
    {"REMIXER", "TPE4", "TP4"},
    {"DISCSUBTITLE", "TSST"},
    {"MEDIA", "TMED", "TMT", "IMED"},
    {"MOOD", "TMOO"},
    {"BPM", "TBPM", "TBP"},
    {"KEY", "TKEY", "TKE"},
    {"OWNER", "TOWN"},
    {"RADIOSTATION", "TRSN"},
    {"COMPILATION", "TCMP", "TCP"},
    {"SUBJECT", NULL, NULL, "ISBJ"},
    {"KEYWORDS", NULL, NULL, "IKEY"},
    {"ENGINEER", NULL, NULL, "IENG"},
    {"SOURCE", NULL, NULL, "ISRC"},
    {"ARCHIVAL_LOCATION", NULL, NULL, "IARL"},
};

const char *translate_tag(Text name, Naming from, Naming to)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *known = names[i][from];
        if (known && strlen(known) == name.size && strncasecmp(known, name.start, name.size) == 0)
            return names[i][to];
    }
    return NULL;
}

void add_tag_once(Tags *tags, Text key, Text value)
{
    if (value.size > 0 && !tags_find(tags, key))
        tags_add(tags, key, value);
}

static bool has_any_prefix(const char *tag, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (has_prefix(tag, starts[i]))
            return true;
    return false;
}

bool is_about_encoding(const char *tag)
{
    static const char *const starts[] = {"ENCODER=",
                                         "ENCODER_",
                                         "REPLAYGAIN_",
                                         "R128_",
                                         "MP3GAIN_",
                                         "ITUNNORM=",
                                         "ITUNSMPB=",
                                         "ITUNPGAP=",
                                         "TLEN=",
                                         "WAVEFORMATEXTENSIBLE_",
                                         "MAJOR_BRAND=",
                                         "MINOR_VERSION=",
                                         "COMPATIBLE_BRANDS=",
                                         "DURATION=",
                                         "WMFSDK"};
    return has_any_prefix(tag, starts, COUNT_OF(starts));
}

/* Phones and cameras store where a recording was made. */
static bool is_place(const char *tag)
{
    static const char *const starts[] = {"LOCATION", "GEO_LOCATION", "GPS",
                                         "COM.APPLE.QUICKTIME.LOCATION"};
    return has_any_prefix(tag, starts, COUNT_OF(starts));
}

/* A Broadcast WAV's time reference counts samples, so it moves with a cut. */
static void add_time_reference(Tags *to, const char *value, TagEdit edit)
{
    char moved[32];
    snprintf(moved, sizeof moved, "%.0f",
             (strtod(value, NULL) + edit.span.start * edit.rate) * edit.new_rate / edit.rate);
    tags_add(to, text_of(TIME_REFERENCE), text_of(moved));
}

/* Puts the chapters last, in order, as other programs need them. */
static void tidy(Tags *to, const Tags *from, TagEdit edit)
{
    Chapters chapters;
    chapters_find(&chapters, from);
    tags_clear(to);
    for (const char *tag = NULL; (tag = tags_next(from, tag));) {
        if (!*tag_value(tag) || is_chapter_tag(tag) || (edit.recoded && is_about_encoding(tag)) ||
            (edit.hides_place && is_place(tag)))
            continue;
        if (edit.rate > 0 && has_prefix(tag, TIME_REFERENCE "="))
            add_time_reference(to, tag_value(tag), edit);
        else
            tags_add_pair(to, text_of(tag));
    }
    chapters_add_within(to, &chapters, edit.span);
    to->overflowed |= from->overflowed;
    to->damaged |= from->damaged || chapters.incomplete;
    to->lost_picture = from->lost_picture;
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
    to->lost_picture = from->lost_picture;
}

void tags_compose(Tags *result, Input *input, TagEdit edit)
{
    Cover *cover = input->tags->cover;
    if (edit.strips)
        tags_clear(input->tags);
    tidy(result, input->tags, edit);
    if (edit.changes) {
        merge(input->tags, result, edit.changes);
        tidy(result, input->tags, (TagEdit){0});
    }
    result->cover = edit.strips ? NULL : cover;
    if (cover)
        cover->is_final = true;
    tags_clear(input->tags);
    if (result->overflowed)
        input_warn(input, "tags past the limit of %d bytes are left out", MAX_TAG_BYTES);
    if (result->damaged)
        input_warn(input,
                   "left out tags or chapters that are damaged, that lack a time, or that are "
                   "numbered past %d",
                   MAX_CHAPTERS);
}

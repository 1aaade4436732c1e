#include "src/formats/tags/names.h"

#include <strings.h>

#include "src/base/words.h"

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
    {"CONDUCTOR", "TPE3", "TP3"},
    {"COPYRIGHT", "TCOP", "TCR", "ICOP"},
    {"PUBLISHER", "TPUB", "TPB"},
    {"LANGUAGE", "TLAN", "TLA", "ILNG"},
    {"SUBTITLE", "TIT3", "TT3"},
    {"GROUPING", "TIT1", "TT1"},
    {"ISRC", "TSRC", "TRC"},
    {"ENCODED-BY", "TENC", "TEN", "ITCH", "encoded_by"},
    {"ENCODER", "TSSE", "TSS", "ISFT"},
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
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (has_prefix(tag, starts[i]))
            return true;
    return false;
}

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/words.h"
#include "src/formats/tags/metadata.h"

enum { LATIN_1, UTF_16, UTF_16BE, UTF_8, BOM = 0xFEFF };
enum { UNSYNCHRONISED = 0x80, EXTENDED = 0x40, CHAPTER_TIMES = 16, LARGEST_TAG = 32 << 20 };

typedef struct {
    uint8_t *bytes;
    size_t size;
} Part;

typedef struct {
    Tags *tags;
    int version;
    bool unsynchronised; /* in version 2.4, this applies to each frame */
    unsigned chapters;
    char year[4], day[4], time[4];
    char text[MAX_TAG_BYTES + 8];
} Id3;

static Part take(Part *rest, uint64_t size)
{
    const Part part = {rest->bytes, size < rest->size ? size : rest->size};
    *rest = (Part){rest->bytes + part.size, rest->size - part.size};
    return part;
}

uint64_t get_syncsafe(const uint8_t *bytes)
{
    uint64_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value << 7 | (bytes[i] & 0x7F);
    return value;
}

/* Unsynchronisation put a zero after each 0xFF. */
static Part resynchronise(Part part)
{
    size_t size = 0;
    for (size_t i = 0; i < part.size; i++) {
        part.bytes[size++] = part.bytes[i];
        i += part.bytes[i] == 0xFF && i + 1 < part.size && part.bytes[i + 1] == 0;
    }
    return (Part){part.bytes, size};
}

/* Takes a UTF-16 string and its terminator. A byte-order mark overrides `big_endian`. */
static Text take_utf16(Id3 *id3, Part *rest, bool big_endian)
{
    for (; rest->size >= 2 && (get_le(rest->bytes, 2) == BOM || get_be(rest->bytes, 2) == BOM);
         take(rest, 2))
        big_endian = get_be(rest->bytes, 2) == BOM;
    size_t size = 0, room = sizeof id3->text;
    while (size + 2 <= rest->size && get_le(rest->bytes + size, 2) != 0)
        size += 2;
    char *from = (char *)take(rest, size + 2).bytes, *to = id3->text;
    iconv_t converter = iconv_open("UTF-8//IGNORE", big_endian ? "UTF-16BE" : "UTF-16LE");
    const bool opened = (intptr_t)converter != -1;
    /* A text that fills the buffer is too long for a tag, which tags_add() reports. */
    id3->tags->damaged |=
        !opened || (iconv(converter, &from, &size, &to, &room) == (size_t)-1 && errno == EILSEQ);
    if (opened)
        iconv_close(converter);
    return (Text){id3->text, to - id3->text};
}

/* Takes a string and its terminator. The result is valid until the next call. */
static Text take_string(Id3 *id3, Part *rest, int encoding)
{
    if (encoding == UTF_16 || encoding == UTF_16BE)
        return take_utf16(id3, rest, encoding == UTF_16BE);
    const Text text = {(const char *)rest->bytes, strnlen((const char *)rest->bytes, rest->size)};
    take(rest, text.size + 1);
    return text;
}

static bool is_any(Text name, const char *newer, const char *older)
{
    return memcmp(name.start, name.size == 4 ? newer : older, name.size) == 0;
}

/* ID3v1's numbers, with Winamp's up to 125 and its later ones for speech. NULL for any other. */
static const char *genre_name(unsigned long number)
{
    /* clang-format off */
    static const char *const genres[] = {
        "Blues", "Classic Rock", "Country", "Dance", "Disco", "Funk", "Grunge", "Hip-Hop", "Jazz",
        "Metal", "New Age", "Oldies", "Other", "Pop", "R&B", "Rap", "Reggae", "Rock", "Techno",
        "Industrial", "Alternative", "Ska", "Death Metal", "Pranks", "Soundtrack", "Euro-Techno",
        "Ambient", "Trip-Hop", "Vocal", "Jazz+Funk", "Fusion", "Trance", "Classical",
        "Instrumental", "Acid", "House", "Game", "Sound Clip", "Gospel", "Noise",
        "Alternative Rock", "Bass", "Soul", "Punk", "Space", "Meditative", "Instrumental Pop",
        "Instrumental Rock", "Ethnic", "Gothic", "Darkwave", "Techno-Industrial", "Electronic",
        "Pop-Folk", "Eurodance", "Dream", "Southern Rock", "Comedy", "Cult", "Gangsta", "Top 40",
        "Christian Rap", "Pop/Funk", "Jungle", "Native American", "Cabaret", "New Wave",
        "Psychedelic", "Rave", "Showtunes", "Trailer", "Lo-Fi", "Tribal", "Acid Punk", "Acid Jazz",
        "Polka", "Retro", "Musical", "Rock & Roll", "Hard Rock", "Folk", "Folk-Rock",
        "National Folk", "Swing", "Fast Fusion", "Bebop", "Latin", "Revival", "Celtic", "Bluegrass",
        "Avantgarde", "Gothic Rock", "Progressive Rock", "Psychedelic Rock", "Symphonic Rock",
        "Slow Rock", "Big Band", "Chorus", "Easy Listening", "Acoustic", "Humour", "Speech",
        "Chanson", "Opera", "Chamber Music", "Sonata", "Symphony", "Booty Bass", "Primus",
        "Porn Groove", "Satire", "Slow Jam", "Club", "Tango", "Samba", "Folklore", "Ballad",
        "Power Ballad", "Rhythmic Soul", "Freestyle", "Duet", "Punk Rock", "Drum Solo",
        "A Cappella", "Euro-House", "Dance Hall", [183] = "Audiobook", "Audio Theatre", [186] =
        "Podcast"};
    /* clang-format on */
    return number < COUNT_OF(genres) ? genres[number] : NULL;
}

/* A genre may be a number, bare or in brackets, and a name that follows the brackets refines it. */
static Text spell_genre(Text value)
{
    char text[8], *end;
    snprintf(text, sizeof text, "%.*s", (int)value.size, value.start);
    const bool bracketed = text[0] == '(';
    const char *name = genre_name(strtoul(text + bracketed, &end, 10));
    if (!isdigit((uint8_t)text[bracketed]) || *end != (bracketed ? ')' : '\0'))
        return value;
    const Text rest = text_from(value, end - text + bracketed);
    return rest.size > 0 ? rest : name ? text_of(name) : value;
}

/* Before version 2.4, the year, the day (DDMM) and the time (HHMM) each have a frame. */
static char *date_part(Id3 *id3, Text name, Text value)
{
    return value.size != 4               ? NULL
           : is_any(name, "TYER", "TYE") ? id3->year
           : is_any(name, "TDAT", "TDA") ? id3->day
           : is_any(name, "TIME", "TIM") ? id3->time
                                         : NULL;
}

static void add_date(const Id3 *id3)
{
    char date[sizeof "YYYY-MM-DDTHH:MM"];
    snprintf(date, sizeof date, "%.4s-%.2s-%.2sT%.2s:%.2s", id3->year, id3->day + 2, id3->day,
             id3->time, id3->time + 2);
    const size_t size = !id3->year[0] ? 0 : !id3->day[0] ? 4 : !id3->time[0] ? 10 : 16;
    add_tag_once(id3->tags, text_of("DATE"), (Text){date, size});
}

/* TXXX frames are named by their description, and so are comments that have one. */
static void take_text_frame(Id3 *id3, Text name, Part body)
{
    const char *known = translate_tag(name, name.size == 4 ? NAME_ID3 : NAME_OLD_ID3, NAME_VORBIS);
    const bool is_url = name.start[0] == 'W', has_language = !is_url && name.start[0] != 'T';
    const bool described =
        has_language || is_any(name, "TXXX", "TXX") || is_any(name, "WXXX", "WXX");
    if (body.size == 0 || (has_language && !known))
        return;
    const int encoding = is_url && !described ? LATIN_1 : *take(&body, 1).bytes;
    take(&body, has_language ? 3 : 0);
    Text key = known ? text_of(known) : name;
    char own[128];
    const Text description = described ? take_string(id3, &body, encoding) : text_of("");
    if (tags_key_is_valid(description) && description.size <= sizeof own)
        key = (Text){memcpy(own, description.start, description.size), description.size};
    while (body.size > 0) {
        const Text value = take_string(id3, &body, is_url ? LATIN_1 : encoding);
        char *part = date_part(id3, name, value);
        if (part)
            memcpy(part, value.start, value.size);
        else if (value.size > 0)
            tags_add(id3->tags, key, is_any(name, "TCON", "TCO") ? spell_genre(value) : value);
    }
}

/* Whether the end, the padding or another frame comes after `size` bytes. */
static bool ends_frame(Part rest, uint64_t size)
{
    if (size > rest.size)
        return false;
    take(&rest, size);
    bool padding = true, named = rest.size >= 4;
    for (size_t i = 0; i < 4 && i < rest.size; i++) {
        padding &= rest.bytes[i] == 0;
        named &= isupper(rest.bytes[i]) || isdigit(rest.bytes[i]);
    }
    return padding || named;
}

/* Sizes in version 2.4 have seven bits a byte, but old iTunes wrote eight. */
static uint64_t newest_frame_size(const uint8_t *field, Part rest)
{
    const uint64_t proper = get_syncsafe(field), plain = get_be(field, 4);
    return (plain & 0x80808080 || !ends_frame(rest, proper)) && ends_frame(rest, plain) ? plain
                                                                                        : proper;
}

/* Returns false after the last frame. */
static bool take_frame(Id3 *id3, Part *rest, Text *name, Part *body)
{
    const size_t name_size = id3->version == 2 ? 3 : 4, header_size = id3->version == 2 ? 6 : 10;
    if (rest->size < header_size || rest->bytes[0] == 0)
        return false;
    const uint8_t *header = take(rest, header_size).bytes;
    const uint64_t size = id3->version == 4 ? newest_frame_size(header + 4, *rest)
                                            : get_be(header + name_size, (int)name_size);
    *name = (Text){(const char *)header, name_size};
    if (size > rest->size || !tags_key_is_valid(*name)) {
        id3->tags->damaged = true;
        return false;
    }
    *body = take(rest, size);
    const int flags = id3->version == 2 ? 0 : header[9], newest = id3->version == 4;
    if (newest && (flags & 0x02 || id3->unsynchronised))
        *body = resynchronise(*body);
    const bool grouped = flags & (newest ? 0x40 : 0x20), sized = newest && flags & 0x01;
    take(body, grouped + 4 * sized);
    /* Compressed or encrypted. */
    if (flags & (newest ? 0x0C : 0xC0)) {
        id3->tags->damaged |= header[0] == 'T';
        body->size = 0;
    }
    return true;
}

static void take_chapter(Id3 *id3, Part rest)
{
    take_string(id3, &rest, LATIN_1);
    const Part times = take(&rest, CHAPTER_TIMES);
    id3->tags->damaged |= times.size < CHAPTER_TIMES;
    if (times.size < CHAPTER_TIMES)
        return;
    chapter_add_time(id3->tags, ++id3->chapters, (double)get_be(times.bytes, 4) / 1000);
    Text name;
    for (Part body; take_frame(id3, &rest, &name, &body);) {
        if (body.size == 0)
            continue;
        const int encoding = *take(&body, 1).bytes;
        if (is_any(name, "TIT2", "TT2")) {
            chapter_add_name(id3->tags, id3->chapters, take_string(id3, &body, encoding));
        } else if (is_any(name, "WXXX", "WXX")) {
            take_string(id3, &body, encoding); /* its description */
            chapter_add_url(id3->tags, id3->chapters, take_string(id3, &body, LATIN_1));
        }
    }
}

static void take_picture(Id3 *id3, Part rest)
{
    const int encoding = rest.size > 0 ? *take(&rest, 1).bytes : LATIN_1;
    /* Version 2.2 has three letters in place of a media type. */
    take(&rest, id3->version == 2 ? 3 : 0);
    const Text media_type = id3->version == 2 ? text_of("") : take_string(id3, &rest, LATIN_1);
    const int type = rest.size > 0 ? *take(&rest, 1).bytes : 0;
    const Text description = take_string(id3, &rest, encoding);
    cover_offer(id3->tags, type, media_type, description, (Bytes){rest.bytes, rest.size});
}

void id3_parse(Tags *tags, uint8_t *bytes, size_t size)
{
    if (size < ID3_HEADER || memcmp(bytes, "ID3", 3) != 0 || bytes[3] < 2 || bytes[3] > 4)
        return;
    Id3 id3 = {.tags = tags, .version = bytes[3], .unsynchronised = bytes[5] & UNSYNCHRONISED};
    Part rest = take(&(Part){bytes + ID3_HEADER, size - ID3_HEADER}, get_syncsafe(bytes + 6));
    if (id3.unsynchronised && id3.version < 4)
        rest = resynchronise(rest);
    if (bytes[5] & EXTENDED && rest.size >= 4)
        take(&rest, id3.version == 4 ? get_syncsafe(rest.bytes) : 4 + get_be(rest.bytes, 4));
    Text name;
    for (Part body; take_frame(&id3, &rest, &name, &body);) {
        if (is_any(name, "APIC", "PIC"))
            take_picture(&id3, body);
        else if (is_any(name, "CHAP", "CHP"))
            take_chapter(&id3, body);
        else
            take_text_frame(&id3, name, body);
    }
    add_date(&id3);
}

void id3_take(Input *input, int64_t size)
{
    const size_t wanted = size < LARGEST_TAG ? (size_t)size : LARGEST_TAG;
    uint8_t *bytes = input->tags && wanted > 0 ? malloc(wanted) : NULL;
    const size_t got = bytes ? input_read(input, bytes, wanted) : 0;
    if (bytes)
        id3_parse(input->tags, bytes, got);
    free(bytes);
    input_skip(input, size - (int64_t)got);
}

void id3_take_version_1(Input *input)
{
    static const struct {
        const char *key;
        size_t at, size;
    } fields[] = {{"TITLE", 3, 30},
                  {"ARTIST", 33, 30},
                  {"ALBUM", 63, 30},
                  {"DATE", 93, 4},
                  {"COMMENT", 97, 30}};
    char tag[ID3V1_SIZE];
    if (!input->tags || !S_ISREG(input->status.st_mode) ||
        pread(input->descriptor, tag, sizeof tag, input->status.st_size - ID3V1_SIZE) !=
            ID3V1_SIZE ||
        memcmp(tag, "TAG", 3) != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *field = tag + fields[i].at;
        add_tag_once(input->tags, text_of(fields[i].key),
                     text_trimmed((Text){field, strnlen(field, fields[i].size)}));
    }
    /* Version 1.1 ends the comment with a zero and the track's number. */
    const uint8_t *last = (uint8_t *)tag + ID3V1_SIZE - 3;
    char track[4];
    snprintf(track, sizeof track, "%d", last[1]);
    if (last[0] == 0 && last[1] > 0)
        add_tag_once(input->tags, text_of("TRACKNUMBER"), text_of(track));
    /* Many writers leave 0, which is Blues, where they mean none. */
    if (last[2] > 0 && genre_name(last[2]))
        add_tag_once(input->tags, text_of("GENRE"), text_of(genre_name(last[2])));
}

enum { FRAME_HEADER = 10, MOST_LISTED = 255, ORDERED = 1, TOP_LEVEL = 2 };

static void put_syncsafe(uint8_t *at, size_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = value >> 7 * (3 - i) & 0x7F;
}

static uint8_t *put_milliseconds(uint8_t *at, double seconds)
{
    return put_be(at, (uint32_t)fmin(round(seconds * 1000), UINT32_MAX), 4);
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

static uint8_t *put_id(uint8_t *at, const char *kind, int index)
{
    return at + snprintf((char *)at, 16, "%s%d", kind, index) + 1;
}

/* Table 0 is the top one. It lists `count` elements of one kind, from `first`. */
static uint8_t *put_table(uint8_t *frame, int table, const char *kind, int first, int count)
{
    uint8_t *at = put_id(begin_frame(frame, "CTOC"), "toc", table);
    at = put_le(put_le(at, table ? ORDERED : ORDERED | TOP_LEVEL, 1), count, 1);
    for (int i = first; i < first + count; i++)
        at = put_id(at, kind, i);
    return end_frame(frame, at);
}

/* A table's count is one byte, so more chapters need a table of tables. */
static uint8_t *put_contents(uint8_t *at, int chapters)
{
    if (chapters <= MOST_LISTED)
        return put_table(at, 0, "ch", 0, chapters);
    at = put_table(at, 0, "toc", 1, (chapters + MOST_LISTED - 1) / MOST_LISTED);
    for (int first = 0, table = 1; first < chapters; first += MOST_LISTED)
        at = put_table(at, table++, "ch", first,
                       chapters - first < MOST_LISTED ? chapters - first : MOST_LISTED);
    return at;
}

static uint8_t *put_link(uint8_t *frame, const char *url)
{
    uint8_t *at = put_le(begin_frame(frame, "WXXX"), 0, 2); /* Latin-1, and no description */
    return end_frame(frame, put_bytes(at, url, strlen(url)));
}

static uint8_t *put_chapter(uint8_t *frame, int index, const Chapter *chapter, double end)
{
    uint8_t *at = put_id(begin_frame(frame, "CHAP"), "ch", index);
    at = put_milliseconds(put_milliseconds(at, chapter->seconds), fmax(chapter->seconds, end));
    at = put_le(at, UINT64_MAX, 8); /* no byte offsets */
    if (chapter->name)
        at = put_text_frame(at, text_of("TITLE"), chapter->name);
    return end_frame(frame, chapter->url ? put_link(at, chapter->url) : at);
}

/* A frame may occur only once, so further values of a key are appended to it. */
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

size_t id3_picture_room(const Cover *cover)
{
    return cover ? FRAME_HEADER + sizeof *cover + cover->size : 0;
}

size_t id3_add_picture(uint8_t *bytes, size_t size, const Cover *cover)
{
    if (!cover)
        return size;
    uint8_t *at = put_le(begin_frame(bytes + size, "APIC"), UTF_8, 1);
    at = put_le(put_bytes(at, cover->media_type, strlen(cover->media_type) + 1), cover->type, 1);
    at = put_bytes(at, cover->description, strlen(cover->description) + 1);
    at = end_frame(bytes + size, put_bytes(at, cover->data, cover->size));
    put_syncsafe(bytes + 6, at - bytes - ID3_HEADER);
    return at - bytes;
}

/* Carries tags and chapters from a source to a result, across formats. */
#ifndef FORMATS_TAGS_METADATA_H
#define FORMATS_TAGS_METADATA_H

#include "src/base/input.h"
#include "src/formats/span.h"
#include "src/formats/tags/cover.h"

/* Chapters, which are pairs of tags: CHAPTER001=00:01:30.000 and CHAPTER001NAME=Title. */

enum { MAX_CHAPTERS = 999 };

/* The texts point into the tags, and are NULL if there is none. */
typedef struct {
    double seconds;
    const char *name, *url;
} Chapter;

typedef struct {
    int count;
    bool incomplete; /* there are too many, or one lacks a valid time */
    Chapter all[MAX_CHAPTERS + 1];
} Chapters;

bool is_chapter_tag(const char *tag);
/* Collects the chapters, sorted by time. */
void chapters_find(Chapters *chapters, const Tags *tags);

void chapter_add_time(Tags *tags, unsigned number, double seconds);
void chapter_add_name(Tags *tags, unsigned number, Text name);
void chapter_add_url(Tags *tags, unsigned number, Text url);
/* Adds the chapters that overlap `span`, timed from its start and numbered from 1. */
void chapters_add_within(Tags *tags, const Chapters *chapters, Span span);

/* Names in each format, and the user's edits (compose.c). */

#define TIME_REFERENCE "TIME_REFERENCE"

typedef enum { NAME_VORBIS, NAME_ID3, NAME_OLD_ID3, NAME_RIFF, NAME_FFMPEG, NAMINGS } Naming;

/* Returns NULL if there is no such name. Letter case is ignored. */
const char *translate_tag(Text name, Naming from, Naming to);
/* Skips an empty value, and a key that is set already: a file may hold its tags in two formats. */
void add_tag_once(Tags *tags, Text key, Text value);
/* Whether a tag describes the source's encoding, and so is wrong after re-encoding. */
bool is_about_encoding(const char *tag);

typedef struct {
    Span span;           /* the part of the source that the result holds */
    bool recoded;        /* the source is audio, so tags about its encoding are dropped */
    const Tags *changes; /* replace all tags of their keys; an empty value only removes. Or NULL */
    bool strips;         /* none of the source's tags is kept */
    bool hides_place;    /* the place of recording is not */
    int rate, new_rate;  /* the source's and the result's, or 0 if neither time nor rate changes */
} TagEdit;

/* Takes the tags that `input` has gathered, and warns of any that are lost. */
void tags_compose(Tags *result, Input *input, TagEdit edit);

/* ID3 tags, as in MP3, WAV and AIFF files. */

enum { ID3_HEADER = 10, ID3V1_SIZE = 128, ID3_MAX_BUILT = 4 * MAX_TAG_BYTES + 64 };

/* An ID3v2 size: four bytes of seven bits each. */
uint64_t get_syncsafe(const uint8_t *bytes);

/* Consumes `size` bytes. If they are an ID3v2 tag, adds it to the input's tags. */
void id3_take(Input *input, int64_t size);
/* Adds the fields of the ID3v1 tag at the end of a file, where no other tag gave them. */
void id3_take_version_1(Input *input);
/* Parses versions 2.2 to 2.4, and modifies `bytes` as it does so. */
void id3_parse(Tags *tags, uint8_t *bytes, size_t size);

/*
 * Writes version 2.4. `seconds` is the end of the last chapter, or 0 if it is not known. Returns
 * the size, which does not depend on `seconds`.
 */
size_t id3_build(uint8_t *bytes, const Tags *tags, double seconds);

/* The room that a picture takes in a tag, or 0 for NULL. */
size_t id3_picture_room(const Cover *cover);
/* Adds a picture to the end of a tag of `size` bytes, and returns the new size. */
size_t id3_add_picture(uint8_t *bytes, size_t size, const Cover *cover);

/* Tags in the chunks of WAV and AIFF files. */

/* Adds the tags of the chunk whose body comes next, if it holds any. Consumes nothing. */
void chunk_peek_tags(Input *input, const uint8_t name[4], int64_t size, int rate);
/* The same for every chunk after the next `offset` bytes. Returns false for a pipe. */
bool chunks_peek_tags(Input *input, int64_t offset, bool big_endian, int rate);

/*
 * Writes a LIST INFO chunk, a bext chunk for a Broadcast WAV's tags, and an ID3 chunk if INFO
 * cannot hold every tag. Returns the size, which is at most 7 * tags->size + 1024. `seconds` is as
 * for id3_build().
 */
size_t chunks_build(uint8_t *bytes, const Tags *tags, double seconds);
/* The ID3 chunk alone. Unlike the others it holds any picture, which needs further room. */
size_t chunks_build_id3(uint8_t *bytes, const Tags *tags, double seconds);

#endif

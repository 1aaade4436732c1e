/* Chapters, which are pairs of tags: CHAPTER001=00:01:30.000 and CHAPTER001NAME=Title. */
#ifndef FORMATS_TAGS_CHAPTERS_H
#define FORMATS_TAGS_CHAPTERS_H

#include "src/container/tags.h"
#include "src/formats/span.h"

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
/* Adds the chapters that overlap `span`, timed from its start and numbered from 1. */
void chapters_add_within(Tags *tags, const Chapters *chapters, Span span);

#endif

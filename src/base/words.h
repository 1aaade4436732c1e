/* Matching and parsing what a user typed. Lists of words end with NULL. */
#ifndef BASE_WORDS_H
#define BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* False if `text` is NULL. */
bool has_prefix(const char *text, const char *prefix);

/* Ignores letter case. Returns the word's index, or -1. */
int word_find(const char *const *words, const char *typed);

typedef struct {
    char text[256];
} WordList;

/* "a, b or c" */
WordList word_list(const char *const *words);

/* The edit distance between `typed` and `known`, ignoring case. */
int word_distance(const char *typed, const char *known);

/* Accepts only a whole decimal number within the limits. */
bool parse_integer(const char *text, long long least, long long most, long long *value);

#endif

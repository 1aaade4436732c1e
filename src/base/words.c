#include "src/base/words.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

bool has_prefix(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

int word_find(const char *const *words, const char *typed)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], typed) == 0)
            return i;
    return -1;
}

WordList word_list(const char *const *words)
{
    WordList list = {""};
    for (int i = 0; words[i]; i++) {
        const size_t used = strlen(list.text);
        const char *joint = i == 0 ? "" : words[i + 1] ? ", " : " or ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", joint, words[i]);
    }
    return list;
}

int word_distance(const char *typed, const char *known)
{
    const int length = (int)strnlen(known, LONGEST_WORD);
    int row[LONGEST_WORD + 1] = {0};
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < LONGEST_WORD && typed[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            const int changed = diagonal + (tolower((unsigned char)typed[i]) != known[j - 1]);
            const int shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = changed < shifted ? changed : shifted;
        }
    }
    return row[length];
}

bool parse_integer(const char *text, long long least, long long most, long long *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && *end == '\0' && errno == 0 && *value >= least && *value <= most;
}

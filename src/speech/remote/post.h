/* What speechd shares with speechd-post, the helper program that makes one HTTP request. */
#ifndef SPEECH_REMOTE_POST_H
#define SPEECH_REMOTE_POST_H

#include "src/base/key.h"
#include "src/settings/settings.h"

#define POST_HELPER "speechd-post"

enum { MAX_POST_BYTES = 256 << 10 };

typedef struct {
    char url[SETTING_TEXT_SIZE + 32];
    char key[MAX_API_KEY + 1]; /* or empty */
} ApiEndpoint;

/* The body of a successful reply goes to standard output as it arrives. */
typedef struct {
    ApiEndpoint endpoint;
    char json[MAX_POST_BYTES];
    Error failure; /* set by the helper */
} SharedPost;

#endif

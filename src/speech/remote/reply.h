/* A chat reply as it grows, without the thoughts that a model puts between <think> tags. */
#ifndef SPEECH_REMOTE_REPLY_H
#define SPEECH_REMOTE_REPLY_H

#include "models/base/utf8.h"

enum { MAX_REPLY_BYTES = 16 << 10, MAX_TAG_SIZE = 16 };

/* Starts as all zeros. */
typedef struct {
    char text[MAX_REPLY_BYTES];
    size_t size, taken;
    bool thinking;
    bool thought_aloud; /* what was taken turned out to be thoughts, which had no opening tag */
    char thought[MAX_TAG_SIZE]; /* the latest bytes of one */
} Reply;

/* The piece may end inside a tag. Returns false if the reply is full. */
bool reply_add(Reply *reply, Text piece);
/* The text that is new since the last call. Until it is `complete`, what may be a tag is held. */
Text reply_take(Reply *reply, bool complete);

#endif

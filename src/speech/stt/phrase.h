/* What the recognizer gives: a phrase, as Whisper's timestamps delimit it, and its words. */
#ifndef SPEECH_STT_PHRASE_H
#define SPEECH_STT_PHRASE_H

#include "models/base/utf8.h"

#define POSITION_SECONDS 0.02

enum { MAX_PHRASE_TOKENS = 224, MAX_PHRASE_TEXT = 4096 };

/* A word with its punctuation. In scripts without spaces, it is a token or a character. */
typedef struct {
    int offset, size;  /* in the phrase's text */
    double start, end; /* in seconds from the start of the stream */
    float probability;
} Word;

typedef struct {
    char text[MAX_PHRASE_TEXT]; /* UTF-8 on one line, and trimmed */
    const char *space;          /* the separator before it; "" in scripts without spaces */
    bool ends_line;             /* it is the last of its utterance */
    const char *talker;         /* NULL unless channels are split */
    Word words[MAX_PHRASE_TOKENS];
    int word_count;
    int32_t tokens[MAX_PHRASE_TOKENS];
    int token_count;
    int64_t first_frame; /* of the window */
    float temperature, mean_log_probability, compression_ratio, no_speech_probability;
} Phrase;

static inline Text word_text(const Phrase *phrase, const Word *word)
{
    return (Text){phrase->text + word->offset, word->size};
}

static inline double phrase_start(const Phrase *phrase)
{
    return phrase->words[0].start;
}

static inline double phrase_end(const Phrase *phrase)
{
    return phrase->words[phrase->word_count - 1].end;
}

#endif

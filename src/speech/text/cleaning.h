/* Takes out of a sentence what is for the eye alone: Markdown, emoji, drawings and controls. */
#ifndef SPEECH_TEXT_CLEANING_H
#define SPEECH_TEXT_CLEANING_H

#include "models/base/error.h"
#include "src/speech/text/sentences.h"

typedef struct Cleaner Cleaner;

/* Returns NULL when memory runs out. */
Cleaner *cleaner_create(void);
void cleaner_destroy(Cleaner *cleaner);

/*
 * Takes up to 2 * MAX_SENTENCE bytes of UTF-8. The result is one line, valid until the next call,
 * and empty if it would have no letter or digit.
 */
Text clean_sentence(Cleaner *cleaner, Text sentence);

#endif

/* Whether a full stop ends its sentence, or belongs to an abbreviation or a number. */
#ifndef SPEECH_TEXT_STOPS_H
#define SPEECH_TEXT_STOPS_H

#include "src/speech/text/language.h"

typedef enum {
    STOP_GOES_ON,
    STOP_UNDECIDED, /* until the next word has come */
    STOP_ENDS
} StopVerdict;

/* `before` is the sentence up to the stop, and `after` is what has come since. */
StopVerdict judge_stop(const StopRules *rules, Text before, Text after);

#endif

/* Phonemes as people write them. */
#ifndef SPEECH_TEXT_SOUNDS_H
#define SPEECH_TEXT_SOUNDS_H

#include <stdio.h>

#include "models/base/utf8.h"
#include "models/voice/phonemes.h"

/*
 * Both return what they could not read, which is empty on success. ARPAbet is in either case, with
 * spaces between phonemes, and a 1 or 2 after a stressed vowel: "hh ax l ow1".
 */
Text parse_arpabet(Sounds *sounds, Text text);
Text parse_ipa(Sounds *sounds, Text text);

/* In ARPAbet. */
void print_phoneme(FILE *out, Phoneme token);

#endif

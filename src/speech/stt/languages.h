/* The names that Whisper's languages go by. */
#ifndef SPEECH_STT_LANGUAGES_H
#define SPEECH_STT_LANGUAGES_H

enum { MAX_LANGUAGES = 100, LANGUAGE_CODE_SIZE = 8 };

/*
 * Takes an ISO 639 code of two or three letters, a locale such as pt-BR or nb_NO.UTF-8, or a name
 * in English, in either case. Returns Whisper's code, or NULL.
 */
const char *language_code(const char *name);

#endif

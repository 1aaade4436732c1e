/* The ways in which a part of a token can be read. The rows of kinds.c name them. */
#ifndef SPEECH_TEXT_FORMS_H
#define SPEECH_TEXT_FORMS_H

#include <stdio.h>

#include "models/base/utf8.h"

enum { MAX_FORM_PARTS = 3 };

/*
 * Writes the parts in the form that has this name, with a space before every word. A part may be
 * empty, and if the first is, nothing is written. Returns false if they do not fit the form.
 */
bool write_form(FILE *out, Text name, const Text parts[MAX_FORM_PARTS]);

#endif

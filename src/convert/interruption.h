/*
 * Ctrl-C ends a recording as the end of its input would: the result is completed, and only then
 * does the signal end the process.
 */
#ifndef CONVERT_INTERRUPTION_H
#define CONVERT_INTERRUPTION_H

#include "src/base/output.h"

/* Applies if the input is a pipe or a device, and the output is written in place. */
void interruption_defer(Input *input, const Output *output);
/* Does not return if a signal was deferred, but reports any failure first. */
void interruption_deliver(const Error *error);

#endif

/*
 * Defers Ctrl-C while recording from a pipe: the input ends, the output is finished, and only then
 * does the signal end the process.
 */
#ifndef CONVERT_INTERRUPTION_H
#define CONVERT_INTERRUPTION_H

#include "src/base/output.h"

/* Applies if the input is a pipe or a device, and the output is written in place. */
void interruption_defer(Input *input, const Output *output);
/* If a signal was deferred, logs any failure and raises the signal. */
void interruption_deliver(const Error *error);

#endif

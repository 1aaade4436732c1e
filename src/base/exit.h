/* How both programs end. Each function reports any failure, and returns the exit status. */
#ifndef BASE_EXIT_H
#define BASE_EXIT_H

#include "models/base/error.h"

int exit_after_wrong_call(const Error *error);
/* A result that did not reach standard output is a failure too. */
int exit_after(int result, Error *error);

#endif

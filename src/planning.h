/* Works out what a command line's options mean together. */
#ifndef PLANNING_H
#define PLANNING_H

#include "src/options.h"

/* Completes options->job. A failure is a wrong call. */
int plan_job(Options *options, Error *error);

#endif

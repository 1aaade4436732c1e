/* Works out what a command line's options mean together. */
#ifndef CLI_PLANNING_H
#define CLI_PLANNING_H

#include "src/cli/options.h"

/* Completes options->job. A failure is a usage error. */
int plan_job(Options *options, Error *error);

#endif

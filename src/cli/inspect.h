/* speechd --network: runs one network of a model on an array. */
#ifndef CLI_INSPECT_INSPECT_H
#define CLI_INSPECT_INSPECT_H

#include "src/convert/job.h"

enum { NETWORK_LM_TAIL = 5 };

/* Ends with NULL. */
extern const char *const network_names[];

/* `kind` is an index into network_names. A `first_layer` of -1 means the default. */
int run_network(const Job *job, int kind, int first_layer, Error *error);

#endif

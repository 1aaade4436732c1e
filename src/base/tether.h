/* Ties a child's process group to this process, so that it dies with us, however we end. */
#ifndef BASE_TETHER_H
#define BASE_TETHER_H

#include <sys/types.h>

#include "models/base/error.h"

typedef struct {
    int ends[2];
} Tether;

/* Call it before starting the child, so that nothing can fail afterwards. */
int tether_open(Tether *tether, Error *error);
void tether_attach(const Tether *tether, pid_t group);
/* Kills whatever is left of the group. */
void tether_close(const Tether *tether);

#endif

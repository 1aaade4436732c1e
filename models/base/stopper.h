/* Cooperative cancellation: long work polls a Stopper between its steps. */
#ifndef MODELS_BASE_STOPPER_H
#define MODELS_BASE_STOPPER_H

#include "models/base/error.h"

/* A cancellation check. All zeros never cancels. Once it has said stop, it must keep saying so. */
typedef struct {
    bool (*is_due)(void *context);
    void *context;
} Stopper;

static inline bool should_stop(Stopper stopper)
{
    return stopper.is_due && stopper.is_due(stopper.context);
}

static inline int check_stopper(Stopper stopper, Error *error)
{
    return should_stop(stopper) ? FAIL_FOR(FAULT_STOPPED, error, "stopped") : 0;
}

#endif

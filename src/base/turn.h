/* A lock that serves threads in order, and that a thread can stop waiting for. */
#ifndef BASE_TURN_H
#define BASE_TURN_H

#include <pthread.h>

#include "models/base/stopper.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    struct TurnPlace *first; /* the head of the queue of waiting threads */
    bool taken;
} Turn;

#define TURN_FREE ((Turn){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, false})

int turn_take(Turn *turn, Stopper stopper, Error *error);
void turn_leave(Turn *turn);

#endif

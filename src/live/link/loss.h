/*
 * Decides from recent packet loss how many later packets to wait for, whose FEC can replace a lost
 * frame. It rises within a few losses, and falls only after a clean stretch.
 */
#ifndef LIVE_LINK_LOSS_H
#define LIVE_LINK_LOSS_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros. */
typedef struct {
    uint64_t history; /* bit n: the nth packet back was lost */
    double last_loss, held_until;
    int depth; /* the result, in packets */
} LossMeter;

/* For each packet that arrives. `lost` packets before it are missing, or came too late to play. */
void loss_note(LossMeter *meter, int64_t lost, double now);

#endif

#include "src/base/turn.h"

#include "src/base/threads.h"

struct TurnPlace {
    struct TurnPlace *next;
};

static struct TurnPlace **link_to(Turn *turn, const struct TurnPlace *place)
{
    struct TurnPlace **link = &turn->first;
    while (*link && *link != place)
        link = &(*link)->next;
    return link;
}

int turn_take(Turn *turn, Stopper stopper, Error *error)
{
    struct TurnPlace own = {0};
    int result;
    pthread_mutex_lock(&turn->lock);
    *link_to(turn, NULL) = &own;
    while ((result = check_stopper(stopper, error)) == 0 && (turn->taken || turn->first != &own))
        wait_briefly(&turn->moved, &turn->lock);
    *link_to(turn, &own) = own.next;
    turn->taken |= result == 0;
    pthread_mutex_unlock(&turn->lock);
    return result;
}

void turn_leave(Turn *turn)
{
    pthread_mutex_lock(&turn->lock);
    turn->taken = false;
    pthread_cond_broadcast(&turn->moved);
    pthread_mutex_unlock(&turn->lock);
}

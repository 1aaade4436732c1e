#include "src/daemon/reload.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/daemon/process.h"

static bool is_first(const Reloader *reloader)
{
    return reloader->running->live.mode == NULL;
}

static int build(Reloader *reloader)
{
    Parts *parts = &reloader->spare;
    Error *error = &reloader->error;
    parts->live.meters = reloader->meters;
    parts->live.alerts = reloader->alerts;
    if ((!is_first(reloader) &&
         settings_load(&parts->live.settings, reloader->origin, error) < 0) ||
        parts_load(parts, reloader->running, error) < 0)
        return -1;
    return parts_open(parts, reloader->running, reloader->hear, reloader->context, error);
}

static void *apply(void *context)
{
    Reloader *reloader = context;
    if (build(reloader) == 0) {
        reloader->phase = RELOAD_BUILT;
        sem_wait(&reloader->swapped);
    }
    if (reloader->phase == RELOAD_CLOSING_DEVICES) {
        devices_destroy(reloader->spare.live.devices);
        reloader->spare.live.devices = NULL;
    }
    reloader->phase = RELOAD_RELEASING;
    parts_release(&reloader->spare, reloader->running);
    reloader->phase = RELOAD_DONE;
    return NULL;
}

static int start_thread(Reloader *reloader)
{
    reloader->error = (Error){0};
    reloader->phase = RELOAD_BUILDING;
    if (thread_start(&reloader->thread, apply, reloader, &reloader->error) == 0)
        return 0;
    reloader->phase = RELOAD_IDLE;
    return -1;
}

static void join_thread(Reloader *reloader)
{
    pthread_join(reloader->thread, NULL);
    reloader->phase = RELOAD_IDLE;
}

static const char *fate(const void *before, const void *after)
{
    return before == after ? "kept" : "new";
}

static void swap(Reloader *reloader)
{
    const Parts old = *reloader->running, *new = reloader->running;
    *reloader->running = reloader->spare;
    reloader->spare = old;
    log_set_level(new->live.settings.log.level);
    log_debug("codec %s, devices %s, models and servers %s, control socket %s",
              fate(old.live.codec, new->live.codec), fate(old.live.devices, new->live.devices),
              fate(old.services, new->services), fate(old.control, new->control));
    reloader->phase =
        old.live.devices == new->live.devices ? RELOAD_RELEASING : RELOAD_CLOSING_DEVICES;
    sem_post(&reloader->swapped);
}

int reloader_start(Reloader *reloader, const Settings *settings, Error *error)
{
    sem_init(&reloader->swapped, 0, 0);
    reloader->spare.live.settings = *settings;
    if (start_thread(reloader) == 0) {
        while (reloader->phase == RELOAD_BUILDING && !signals_want_stop())
            poll(NULL, 0, 1);
        if (!reloader_finish(reloader))
            return 0;
    }
    *error = reloader->error;
    return error_is_set(error) ? -1 : 0;
}

int reloader_request(Reloader *reloader, int client, Error *error)
{
    if (client >= 0) {
        if (reloader->client_count == MAX_RELOAD_CLIENTS)
            return FAIL(error, "%d reloads are waiting already", MAX_RELOAD_CLIENTS);
        const int own = fcntl(client, F_DUPFD_CLOEXEC, 0);
        if (own < 0)
            return FAIL(error, "cannot reload: %s", strerror(errno));
        reloader->clients[reloader->client_count++] = own;
    }
    reloader->wanted = true;
    return 0;
}

static void report(Reloader *reloader)
{
    Error refusal = {0};
    if (error_is_set(&reloader->error)) {
        error_describe(&refusal, "reload refused, so the old settings stay: %s",
                       reloader->error.message);
        log_error("%s", refusal.message);
    } else {
        log_note("reloaded the settings");
    }
    notify("READY=1");
    int *clients = reloader->clients;
    for (int i = 0; i < reloader->clients_served; i++) {
        control_reply(clients[i],
                      error_is_set(&refusal) ? control_refusal(&refusal) : json_object());
        close(clients[i]);
    }
    reloader->client_count -= reloader->clients_served;
    memmove(clients, clients + reloader->clients_served, reloader->client_count * sizeof *clients);
}

void reloader_poll(Reloader *reloader)
{
    if (reloader->phase == RELOAD_BUILT)
        swap(reloader);
    if (reloader->phase == RELOAD_DONE) {
        join_thread(reloader);
        report(reloader);
    }
    if (reloader->phase != RELOAD_IDLE || !reloader->wanted)
        return;
    notify("RELOADING=1\nMONOTONIC_USEC=%.0f", 1e6 * clock_now());
    reloader->wanted = false;
    reloader->clients_served = reloader->client_count;
    if (start_thread(reloader) < 0)
        report(reloader);
}

bool reloader_finish(Reloader *reloader)
{
    const ReloadPhase phase = reloader->phase;
    if (phase == RELOAD_BUILDING)
        return false;
    if (phase == RELOAD_BUILT)
        swap(reloader);
    if (phase != RELOAD_IDLE)
        join_thread(reloader);
    return true;
}

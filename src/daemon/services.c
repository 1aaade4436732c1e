#include "src/daemon/services.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/listener.h"
#include "src/store/store.h"

int services_plan(ServicePlan *plan, const Settings *settings, Error *error)
{
    memset(plan, 0, sizeof *plan);
    Settings *kept = memcpy(&plan->settings, settings, sizeof *settings);
    kept->mode = settings->mode == MODE_ASSISTANT ? MODE_ASSISTANT : MODE_SERVE;
    memset(&kept->audio, 0, sizeof kept->audio);
    memset(&kept->link, 0, sizeof kept->link);
    memset(&kept->control, 0, sizeof kept->control);
    memset(kept->codebooks_place, 0, sizeof kept->codebooks_place);
    for (int i = 0; catalogue[i].name; i++)
        plan->installed |= (unsigned)find_installed(&(Path){""}, settings, &catalogue[i]) << i;
    if (*settings->http.listen && http_resolve(&plan->http, settings, error) < 0)
        return -1;
    return *settings->wyoming.listen ? address_resolve(&plan->wyoming, settings->wyoming.listen,
                                                       AF_INET, "wyoming.listen", error)
                                     : 0;
}

static bool same_address(const Address *a, const Address *b)
{
    return a->size == b->size && memcmp(&a->any, &b->any, a->size) == 0;
}

bool services_follow(const Services *services, const ServicePlan *plan)
{
    const ServicePlan *own = &services->plan;
    return memcmp(&own->settings, &plan->settings, sizeof plan->settings) == 0 &&
           own->installed == plan->installed && strcmp(own->http.key, plan->http.key) == 0 &&
           same_address(&own->http.address, &plan->http.address) &&
           same_address(&own->wyoming, &plan->wyoming);
}

typedef struct {
    Services *services;
    Error *error;
    atomic_bool done;
} Loading;

/* The models' helpers and the assistant's thread take their priority from this one. */
static void *load(void *context)
{
    Loading *loading = context;
    Services *services = loading->services;
    lower_priority();
    services->models = shared_models_create(&services->plan.settings, loading->error);
    if (services->models && services->plan.settings.mode == MODE_ASSISTANT)
        services->assistant = assistant_create(services->models, services->speech, loading->error);
    loading->done = true;
    return NULL;
}

Services *services_create(const ServicePlan *plan, void (*tend)(void *context), void *context,
                          Error *error)
{
    Services *services = malloc(sizeof *services);
    if (services)
        *services =
            (Services){.plan = *plan, .speech = speech_queue_create(), .listeners = {-1, -1}};
    Loading loading = {services, error, false};
    pthread_t thread;
    if (!services || !services->speech) {
        error_describe(error, "out of memory");
    } else if (thread_start(&thread, load, &loading, error) == 0) {
        while (tend && !loading.done)
            tend(context);
        pthread_join(thread, NULL);
    }
    if (!error_is_set(error))
        return services;
    services_destroy(services);
    return NULL;
}

static const Address *address_of(const Services *services, int server)
{
    return server == SERVER_HTTP ? &services->plan.http.address : &services->plan.wyoming;
}

static int open_listener(Services *services, const Services *old, int server, Error *error)
{
    const Address *address = address_of(services, server);
    if (address->size == 0)
        return 0;
    if (old && same_address(address, address_of(old, server)))
        services->listeners[server] = fcntl(old->listeners[server], F_DUPFD_CLOEXEC, 0);
    if (services->listeners[server] < 0)
        services->listeners[server] =
            listener_open(address, server == SERVER_HTTP ? "http.listen" : "wyoming.listen", error);
    return services->listeners[server];
}

int services_serve(Services *services, const Services *old, Error *error)
{
    const ServicePlan *plan = &services->plan;
    const int *listeners = services->listeners;
    if (open_listener(services, old, SERVER_HTTP, error) < 0 ||
        open_listener(services, old, SERVER_WYOMING, error) < 0 ||
        (listeners[SERVER_HTTP] >= 0 &&
         !(services->http =
               http_start(services->models, &plan->http, listeners[SERVER_HTTP], error))) ||
        (listeners[SERVER_WYOMING] >= 0 &&
         !(services->wyoming = wyoming_start(services->models, listeners[SERVER_WYOMING], error))))
        return -1;
    if (services->http)
        log_note("serving http://%s/", address_text(&plan->http.address).text);
    if (services->wyoming)
        log_note("serving Wyoming at %s%s", address_text(&plan->wyoming).text,
                 address_is_loopback(&plan->wyoming) ? "" : ", to anyone who can reach it");
    return 0;
}

void services_destroy(Services *services)
{
    if (!services)
        return;
    if (services->models)
        services->models->closing = true;
    http_stop(services->http);
    wyoming_stop(services->wyoming);
    crew_join(&services->announcers);
    assistant_destroy(services->assistant);
    for (int i = 0; i < SERVERS; i++)
        if (services->listeners[i] >= 0)
            close(services->listeners[i]);
    shared_models_destroy(services->models);
    speech_queue_destroy(services->speech);
    free(services);
}

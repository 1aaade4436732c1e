#include "src/daemon/parts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/command.h"
#include "src/base/log.h"
#include "src/base/socket.h"
#include "src/store/opening.h"
#include "src/store/store.h"

/* Services run beside the audio loop: the shared models, and the servers that use them. */

static bool addresses_overlap(const Address *a, const Address *b)
{
    return a->size && b->size && address_port(a) == address_port(b) &&
           (address_equal(a, b) || (a->any.sa_family == b->any.sa_family &&
                                    (address_is_wildcard(a) || address_is_wildcard(b))));
}

static int make_plan(ServicePlan *plan, const Settings *settings, bool assists, Error *error)
{
    memset(plan, 0, sizeof *plan);
    Settings *kept = memcpy(&plan->settings, settings, sizeof *settings);
    kept->mode = 0;
    memset(&kept->audio, 0, sizeof kept->audio);
    memset(&kept->link, 0, sizeof kept->link);
    if (settings->link.room) { /* which the page joins */
        memcpy(kept->link.listen, settings->link.listen, SETTING_TEXT_SIZE);
        memcpy(kept->link.key_file, settings->link.key_file, SETTING_TEXT_SIZE);
        kept->link.insecure = settings->link.insecure;
        kept->link.room = true;
    }
    memset(&kept->hooks, 0, sizeof kept->hooks);
    /* Clients that ask for the format kiss get neither the station's call sign nor its key. */
    memset(&kept->radio, 0, sizeof kept->radio);
    kept->radio.packet_ms = RADIO_PACKET_MS;
    kept->radio.packet_bytes = RADIO_MAX_SIZE;
    kept->radio.parity = SETTING_AUTO;
    memset(&kept->control, 0, sizeof kept->control);
    memset(&kept->log, 0, sizeof kept->log);
    memset(kept->codebooks_place, 0, sizeof kept->codebooks_place);
    plan->assists = assists;
    struct stat dictionary = {0};
    stat(settings->voice.dictionary, &dictionary);
    plan->dictionary_changed = dictionary.st_ctim;
    for (int i = 0; catalogue[i].name; i++)
        plan->installed |= (unsigned)find_installed(&(Path){""}, settings, &catalogue[i]) << i;
    if ((*settings->http.listen && http_resolve(&plan->http, settings, error) < 0) ||
        (*settings->wyoming.listen && address_resolve(&plan->wyoming, settings->wyoming.listen,
                                                      AF_INET, "wyoming.listen", error) < 0))
        return -1;
    return addresses_overlap(&plan->http.address, &plan->wyoming)
               ? FAIL(error, "http.listen and wyoming.listen cannot both use the port %d",
                      address_port(&plan->wyoming))
               : 0;
}

static bool plans_equal(const ServicePlan *a, const ServicePlan *b)
{
    return memcmp(&a->settings, &b->settings, sizeof a->settings) == 0 &&
           a->assists == b->assists && a->installed == b->installed &&
           memcmp(&a->dictionary_changed, &b->dictionary_changed, sizeof(struct timespec)) == 0 &&
           strcmp(a->http.key, b->http.key) == 0 &&
           address_equal(&a->http.address, &b->http.address) &&
           address_equal(&a->wyoming, &b->wyoming);
}

static int load_models(void *context, Error *error)
{
    Services *services = context;
    services->models =
        shared_models_create(&services->plan.settings, services->plan.assists, error);
    return services->models ? 0 : -1;
}

/* Tells every thread that uses the models to end, without waiting. */
static void services_cancel(Services *services)
{
    if (services && services->models)
        services->models->closing = true;
}

static void services_destroy(Services *services)
{
    if (!services)
        return;
    services_cancel(services);
    http_stop(services->http);
    wyoming_stop(services->wyoming);
    thread_group_join(&services->say_threads);
    for (int i = 0; i < SERVERS; i++)
        if (services->listeners[i] >= 0)
            close(services->listeners[i]);
    shared_models_destroy(services->models);
    free(services->speech);
    free(services->announcements);
    free(services);
}

/*
 * Loads the models, but opens no socket. Returns `running`, which may be NULL, if nothing that
 * concerns it has changed, and NULL on failure.
 */
static Services *services_open(const Settings *settings, bool assists, Services *running,
                               Error *error)
{
    ServicePlan plan;
    if (make_plan(&plan, settings, assists, error) < 0)
        return NULL;
    if (running && plans_equal(&running->plan, &plan))
        return running;
    Services *services = malloc(sizeof *services);
    if (services)
        *services = (Services){.plan = plan,
                               .speech = speech_queue_create(),
                               .announcements = speech_queue_create(),
                               .listeners = {-1, -1}};
    /* The models' helper threads inherit the low priority. */
    if (services && services->speech && services->announcements &&
        run_at_low_priority(load_models, services, error) == 0)
        return services;
    error_describe(error, "out of memory");
    services_destroy(services);
    return NULL;
}

static const Address *address_of(const Services *services, int server)
{
    return server == SERVER_HTTP ? &services->plan.http.address : &services->plan.wyoming;
}

static int open_listener(Services *services, const Services *replaced, int server, Error *error)
{
    const Address *address = address_of(services, server);
    if (address->size == 0)
        return 0;
    /* Sharing the socket keeps the connections that are queued on it. */
    if (replaced && address_equal(address, address_of(replaced, server)))
        services->listeners[server] = fcntl(replaced->listeners[server], F_DUPFD_CLOEXEC, 0);
    if (services->listeners[server] < 0)
        services->listeners[server] = listener_open(
            address, replaced ? (Predecessors){replaced->listeners, SERVERS} : (Predecessors){0},
            server == SERVER_HTTP ? "http.listen" : "wyoming.listen", error);
    return services->listeners[server];
}

/* Starts the servers. They may take over the ports of `replaced`, which can be NULL. */
static int services_serve(Services *services, const Services *replaced, Error *error)
{
    const ServicePlan *plan = &services->plan;
    const int *listeners = services->listeners;
    if (open_listener(services, replaced, SERVER_HTTP, error) < 0 ||
        open_listener(services, replaced, SERVER_WYOMING, error) < 0 ||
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

/* The whole set: the services, the mode, the devices and the control socket. */

static const Live *same_mode(const Live *live, const Parts *running)
{
    return running->live.mode == live->mode ? &running->live : NULL;
}

int parts_load(Parts *parts, const Parts *running, Error *error)
{
    Live *live = &parts->live;
    const Mode *mode = live->mode = modes[live->settings.mode];
    Command hook;
    if (*live->settings.hooks.command &&
        command_parse(&hook, live->settings.hooks.command, "hooks.command", error) < 0)
        return -1;
    live->settings.link.room = mode->relays || (mode == &mode_link && live->settings.link.room);
    if (mode->denoises)
        live->settings.codec.denoise = encoder_flags(&live->settings, true) != 0;
    if (!(live->codec =
              codec_loop_open(&live->settings, mode->codes, running->live.codec, error)) ||
        !(parts->services =
              services_open(&live->settings, mode->assists, running->services, error)))
        return -1;
    live->models = parts->services->models;
    live->speech = parts->services->speech;
    live->announcements = parts->services->announcements;
    return mode->create ? mode->create(live, same_mode(live, running), error) : 0;
}

static DeviceUse device_use(const Live *live)
{
    return live->mode->device_use ? live->mode->device_use(live) : (DeviceUse){0};
}

static bool can_keep_devices(const Live *live, const Live *running)
{
    if (!running->devices)
        return false;
    const DeviceUse wanted = device_use(live), used = device_use(running);
    return memcmp(&live->settings.audio, &running->settings.audio,
                  offsetof(AudioSettings, volume)) == 0 &&
           memcmp(&wanted, &used, sizeof wanted) == 0;
}

/* If the default socket is taken, runs without one. A socket named in the settings must open. */
static int open_control(Parts *parts, const Parts *running, Error *error)
{
    const char *path = parts->live.settings.control.socket;
    Error problem = {0};
    parts->control = control_open(path, running->control, &problem);
    if (!parts->control && *path)
        return FAIL(error, "%s", problem.message);
    if (!parts->control)
        log_warning("going on without a control socket: %s", problem.message);
    return 0;
}

int parts_open(Parts *parts, const Parts *running, SampleHandler hear, void *context, Error *error)
{
    Live *live = &parts->live;
    live->devices = can_keep_devices(live, &running->live)
                        ? running->live.devices
                        : devices_create(&live->settings.audio, device_use(live), hear, context);
    if (!live->devices)
        return FAIL_NO_MEMORY(error);
    if (open_control(parts, running, error) < 0 ||
        (live->mode->connect && live->state != running->live.state &&
         live->mode->connect(live, same_mode(live, running), error) < 0))
        return -1;
    /* The servers come last, since they take clients at once. */
    return parts->services == running->services
               ? 0
               : services_serve(parts->services, running->services, error);
}

void parts_release(Parts *parts, const Parts *kept)
{
    Live *live = &parts->live;
    Services *services = parts->services != kept->services ? parts->services : NULL;
    services_cancel(services);
    if (parts->control != kept->control)
        control_close(parts->control);
    if (live->devices != kept->live.devices)
        devices_destroy(live->devices);
    if (live->state && live->state != kept->live.state)
        live->mode->destroy(live->state);
    services_destroy(services);
    if (live->codec != kept->live.codec)
        codec_loop_destroy(live->codec);
    *parts = (Parts){0};
}

#include "src/daemon/parts.h"

#include "src/base/log.h"
#include "src/store/opening.h"

static const Live *same_mode(const Live *live, const Parts *running)
{
    return running->live.mode == live->mode ? &running->live : NULL;
}

int parts_load(Parts *parts, const Parts *running, Error *error)
{
    Live *live = &parts->live;
    const Mode *mode = live->mode = modes[live->settings.mode];
    if (mode->denoises)
        live->settings.codec.denoise = denoise_model_flags(&live->settings, true) != 0;
    if (!(live->codec =
              codec_loop_open(&live->settings, mode->codes, running->live.codec, error)) ||
        !(parts->services =
              services_open(&live->settings, mode->assists, running->services, error)))
        return -1;
    live->models = parts->services->models;
    live->speech = parts->services->speech;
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
    return memcmp(&live->settings.audio, &running->settings.audio, sizeof(AudioSettings)) == 0 &&
           memcmp(&wanted, &used, sizeof wanted) == 0;
}

/* A second daemon finds the usual socket taken, and runs without one unless it names its own. */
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

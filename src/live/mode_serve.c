/* mode = "serve": no device is opened, and only the servers run. */
#include "src/base/log.h"
#include "src/live/mode.h"

/* This is no error, since the control socket can still be asked for speech. */
static int create(Live *live, const Live *running, Error *error)
{
    (void)running;
    (void)error;
    if (!*live->settings.http.listen && !*live->settings.wyoming.listen)
        log_warning("mode \"serve\" has nothing to serve but speechctl say --wav; set http.listen "
                    "or wyoming.listen");
    return 0;
}

static const char *summary(const Live *live)
{
    (void)live;
    return "serving";
}

const Mode mode_serve = {.name = "serve", .create = create, .summary = summary};

#include "src/live/alerts.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/command.h"
#include "src/base/json.h"
#include "src/base/log.h"
#include "src/live/devices/devices.h"

PersonName person_name(Text given)
{
    PersonName name = {""};
    size_t size = given.size < MAX_PERSON_NAME ? given.size : MAX_PERSON_NAME;
    while (size > 0 && size < given.size && (given.start[size] & 0xC0) == 0x80)
        size--;
    memcpy(name.text, given.start, size);
    json_t *valid = json_text(name.text);
    snprintf(name.text, sizeof name.text, "%s", valid ? json_string_value(valid) : "");
    json_decref(valid);
    make_printable(name.text);
    if (*name.text == '-')
        *name.text = '?';
    return *name.text ? name : (PersonName){"?"};
}

enum { MOST_NOTES = 4, NOTE_SAMPLES = SPOKEN_RATE / 5 };

void chime_start(Chime *chime, ChimeKind kind)
{
    if (chime->kind != CHIME_RING && chime->kind != kind)
        *chime = (Chime){kind, 0};
}

size_t chime_mix(Chime *chime, float *samples, size_t count)
{
    static const struct {
        float level, hertz[MOST_NOTES + 1];
    } tunes[] = {[CHIME_JOIN] = {0.05f, {390, 520}},
                 [CHIME_LEAVE] = {0.08f, {520, 390}},
                 [CHIME_RING] = {0.25f, {880, 660, 880, 660}}};
    for (size_t i = 0; i < count; i++, chime->played++) {
        const float hertz = tunes[chime->kind].hertz[chime->played / NOTE_SAMPLES],
                    at = (float)(chime->played % NOTE_SAMPLES);
        if (hertz == 0) {
            *chime = (Chime){0};
            return i;
        }
        const float fade = fminf(1, 10 * sinf((float)M_PI * at / NOTE_SAMPLES));
        samples[i] +=
            tunes[chime->kind].level * fade * sinf(2 * (float)M_PI * hertz * at / SPOKEN_RATE);
    }
    return count;
}

#define HOOK_SECONDS 10.0

static void run_hook(Hooks *hooks, struct HookCall *call)
{
    static char *const events[] = {"join", "leave", "ring", "talk", "quiet"};
    Command command;
    Error error = {0};
    if (command_parse(&command, call->command, "hooks.command", &error) < 0) {
        log_warning("%s", error.message);
        return;
    }
    char **end = command.arguments;
    while (*end)
        end++;
    end[0] = events[call->event];
    end[1] = call->name.text;
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const pid_t child = child_spawn(command.arguments,
                                    (int[]){nothing, STDERR_FILENO, STDERR_FILENO}, CHILD_EXPOSED);
    if (child < 0)
        log_warning("hooks.command: cannot start it: %s", strerror(errno));
    close(nothing);
    const double deadline = clock_now() + HOOK_SECONDS;
    while (child > 0 && !hooks->stopping && clock_now() < deadline &&
           !child_ends_within(child, STOP_CHECK_MS / 1000.0))
        continue;
    if (child > 0 && !child_finish(child, 0) && !hooks->stopping)
        log_warning("hooks.command failed for %s, or took over %.0f s", end[0], HOOK_SECONDS);
}

static void *run_hooks(void *context)
{
    Hooks *hooks = context;
    lower_priority();
    while (!hooks->stopping) {
        if (hooks->done == hooks->added) {
            poll(NULL, 0, STOP_CHECK_MS);
            continue;
        }
        run_hook(hooks, &hooks->calls[hooks->done % WAITING_HOOKS]);
        hooks->done++;
    }
    return NULL;
}

void hooks_add(Hooks *hooks, const SettingText command, CallEvent event, const char *name)
{
    if (!*command)
        return;
    hooks->started =
        hooks->started || thread_start(&hooks->thread, run_hooks, hooks, &(Error){0}) == 0;
    if (hooks->added - hooks->done == WAITING_HOOKS) {
        log_warning("hooks.command cannot keep up, so an event is left out");
        return;
    }
    struct HookCall *call = &hooks->calls[hooks->added % WAITING_HOOKS];
    memcpy(call->command, command, sizeof call->command);
    call->event = event;
    call->name = person_name(text_of(name));
    hooks->added++;
}

void hooks_stop(Hooks *hooks)
{
    hooks->stopping = true;
    if (hooks->started)
        pthread_join(hooks->thread, NULL);
}

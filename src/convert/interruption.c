#include "src/convert/stages.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/path.h"
#include "src/base/words.h"

/* The program that feeds the pipe gets the signal too, and has this long to flush its samples. */
#define GRACE_SECONDS 0.3
/* timeout(1) and sudo deliver one signal twice. Only a later one means "stop at once". */
#define REPEAT_SECONDS 0.5

enum { STALL_SECONDS = 2 };

static atomic_int deferred;
static _Atomic double deferred_at;
static int output_descriptor;

static void on_interruption(int signal_number)
{
    if (!deferred) {
        deferred_at = clock_now();
        deferred = signal_number;
        alarm(STALL_SECONDS);
    } else if (clock_now() > deferred_at + REPEAT_SECONDS) {
        output_discard_and_raise(signal_number);
    }
}

/* Exits if the output has stalled, so that a blocked write cannot keep the process alive. */
static void on_alarm(int signal_number)
{
    (void)signal_number;
    const int saved = errno;
    if (!is_ready_now(output_descriptor, POLLOUT))
        output_discard_and_raise(deferred);
    alarm(STALL_SECONDS);
    errno = saved;
}

static bool grace_has_passed(void *context)
{
    (void)context;
    return deferred && clock_now() > deferred_at + GRACE_SECONDS;
}

void interruption_defer(Input *input, const Output *output)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    if (S_ISREG(input->status.st_mode))
        return;
    output_descriptor = output->descriptor;
    input->cutoff = (Stopper){grace_has_passed, NULL};
    catch_signal(SIGALRM, on_alarm, SA_RESTART);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        /* This takes over from the handler that would discard the unfinished file. */
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = on_interruption, .sa_flags = SA_RESTART},
                      NULL);
    }
}

void interruption_spare_old_file(Output *output)
{
    if (!deferred || !output->temporary[0] || access(output->target, F_OK) < 0)
        return;
    snprintf(output->target, sizeof output->target, "%s", path_unused(output->target).text);
    log_warning("%s stays as it was, and what had arrived is in %s", output->name, output->target);
}

void interruption_deliver(const Error *error)
{
    if (!deferred)
        return;
    if (error_is_set(error))
        log_error("%s", error->message);
    output_discard_and_raise(deferred);
}

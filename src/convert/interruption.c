#include "src/convert/stages.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/words.h"

/* The program that feeds the pipe gets the signal too, and has this long to flush its samples. */
#define GRACE_SECONDS 0.3
/* timeout(1) and sudo deliver one signal twice. Only a later one means "stop at once". */
#define REPEAT_SECONDS 0.5

enum { STALL_SECONDS = 2 };

static atomic_int deferred;
static _Atomic double deferred_at;
static int output_descriptor;

static void raise_default(int signal_number)
{
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void on_interruption(int signal_number)
{
    if (!deferred) {
        deferred_at = clock_now();
        deferred = signal_number;
        alarm(STALL_SECONDS);
    } else if (clock_now() > deferred_at + REPEAT_SECONDS) {
        raise_default(signal_number);
    }
}

/* Exits if the output has stalled, so that a blocked write cannot keep the process alive. */
static void on_alarm(int signal_number)
{
    (void)signal_number;
    const int saved = errno;
    if (!is_ready_now(output_descriptor, POLLOUT))
        raise_default(deferred);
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
    if (S_ISREG(input->status.st_mode) || output->temporary[0])
        return;
    output_descriptor = output->descriptor;
    input->cutoff = (Stopper){grace_has_passed, NULL};
    catch_signal(SIGALRM, on_alarm, SA_RESTART);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        catch_signal(signals[i], on_interruption, SA_RESTART);
}

void interruption_deliver(const Error *error)
{
    if (!deferred)
        return;
    if (error_is_set(error))
        log_error("%s", error->message);
    raise_default(deferred);
}

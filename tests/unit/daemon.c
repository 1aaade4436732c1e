/* Faults that cannot be provoked from outside. The linker's --wrap puts our functions in the way.
 */
#include <signal.h>
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/threads.h"
#include "src/daemon/process.h"
#include "src/live/devices/echo.h"
#include "tests/unit/unit.h"

static enum { FAIL_NEITHER, FAIL_FILTER, FAIL_SUPPRESSOR } failing;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses them.
__typeof__(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;
__typeof__(speex_echo_state_init) __real_speex_echo_state_init, __wrap_speex_echo_state_init;
__typeof__(speex_preprocess_state_init) __real_speex_preprocess_state_init,
    __wrap_speex_preprocess_state_init;

/* As if the wall clock were set back an hour just after each reading. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    const int result = __real_clock_gettime(clock, time);
    time->tv_sec += clock == CLOCK_REALTIME ? 3600 : 0;
    return result;
}

SpeexEchoState *__wrap_speex_echo_state_init(int block, int tail)
{
    return failing == FAIL_FILTER ? NULL : __real_speex_echo_state_init(block, tail);
}

SpeexPreprocessState *__wrap_speex_preprocess_state_init(int block, int rate)
{
    return failing == FAIL_SUPPRESSOR ? NULL : __real_speex_preprocess_state_init(block, rate);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Returns the exit status, or -1 after a signal. */
static int status_of(void (*run)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        run();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void hang_while_stopping(void)
{
    signals_install();
    raise(SIGTERM);
    sleep(30);
}

TEST(a_shutdown_that_hangs_is_a_failure)
{
    assert_int_equal(status_of(hang_while_stopping), 1);
}

static void wait_for_nothing(void)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    alarm(20);
    pthread_mutex_lock(&lock);
    wait_briefly(&never, &lock);
}

TEST(a_timed_wait_ignores_the_wall_clock)
{
    assert_int_equal(status_of(wait_for_nothing), 0);
}

TEST(the_echo_canceller_reports_a_lack_of_memory)
{
    for (failing = FAIL_NEITHER; failing <= FAIL_SUPPRESSOR; failing++) {
        EchoCanceller *echo = echo_create(16000, NULL, NULL);
        assert_int_equal(echo != NULL, failing == FAIL_NEITHER);
        echo_destroy(echo);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shutdown_that_hangs_is_a_failure),
        cmocka_unit_test(a_timed_wait_ignores_the_wall_clock),
        cmocka_unit_test(the_echo_canceller_reports_a_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

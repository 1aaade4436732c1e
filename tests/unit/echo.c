/* The echo canceller, on a simulated room whose reference does not always come on time. */
#include "src/live/devices/echo.h"

#include "tests/unit/unit.h"

enum { RATE = 16000, BLOCK = RATE / 100, BLOCKS = 1200, ROUND_TRIP = 12 * BLOCK + 37 };

typedef struct {
    size_t count;
    double energy[BLOCKS];
} Residue;

static int measure(void *context, const float *samples, size_t count)
{
    Residue *residue = context;
    for (size_t i = 0; i < count; i++)
        residue->energy[residue->count++ / BLOCK] += samples[i] * samples[i];
    return 0;
}

/* The reference is `lag` blocks late from block `from` to block `to`. */
static Residue cancel(int lag, int from, int to)
{
    static float sound[ROUND_TRIP + BLOCKS * BLOCK];
    for (int i = ROUND_TRIP; i < ROUND_TRIP + BLOCKS * BLOCK; i++)
        sound[i] = between(-0.2, 0.2);
    Residue residue = {0};
    EchoCanceller *echo = echo_create(RATE, measure, &residue);
    for (int block = 0, played = 0; block < BLOCKS; block++) {
        for (; played <= block - (block >= from && block < to ? lag : 0); played++)
            echo_played(echo, sound + ROUND_TRIP + played * BLOCK, BLOCK);
        echo_heard(echo, sound + block * BLOCK, BLOCK);
    }
    echo_destroy(echo);
    return residue;
}

static double decibels_from(const Residue *residue, int first)
{
    double total = 1e-12;
    for (int block = first; block < BLOCKS; block++)
        total += residue->energy[block];
    return 10 * log10(total / ((BLOCKS - first) * BLOCK * 0.04 / 3));
}

TEST(a_reference_that_is_late_once_lets_no_echo_through)
{
    for (int lag = 1; lag <= 12; lag += 5) {
        const Residue residue = cancel(lag, 600, 600 + lag);
        assert_true(decibels_from(&residue, 600) < -30);
        assert_int_equal(residue.count, BLOCKS * BLOCK);
    }
}

TEST(a_reference_that_stays_a_little_late_lets_no_echo_through)
{
    const Residue residue = cancel(2, 600, BLOCKS);
    assert_true(decibels_from(&residue, 600) < -30);
}

TEST(a_reference_that_stays_late_adds_no_lasting_delay)
{
    const Residue residue = cancel(5, 110, BLOCKS);
    assert_int_equal(residue.count, BLOCKS * BLOCK);
    assert_true(decibels_from(&residue, 1100) < -20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reference_that_is_late_once_lets_no_echo_through),
        cmocka_unit_test(a_reference_that_stays_a_little_late_lets_no_echo_through),
        cmocka_unit_test(a_reference_that_stays_late_adds_no_lasting_delay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

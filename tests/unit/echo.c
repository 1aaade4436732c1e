/* The echo canceller, on a simulated room with late references, long delays and two clocks. */
#include "src/live/devices/echo.h"

#include "tests/unit/unit.h"

enum { RATE = 16000, BLOCK = RATE / 100, BLOCKS = 1200, ROUND_TRIP = 12 * BLOCK + 53 };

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

enum { CALL_SECONDS = 24, CALL = CALL_SECONDS * RATE, SINC_REACH = 8 };

typedef struct {
    double round_trip, drift_ppm;
    double near_level; /* of a talker at the microphone, who starts after half the call */
} Room;

/* Dull noise, in syllables and with pauses. */
static void babble(float *samples, int count, double level)
{
    float smooth = 0, gain = 0, last = 0;
    for (int i = 0, syllable = RATE / 4; i < count; i++) {
        gain = i % syllable ? gain : below(5) ? between(0.3, 1) : 0;
        const float noise = between(-level, level);
        smooth = 0.8f * smooth + (noise + last) / 2;
        last = noise;
        samples[i] = smooth * gain * sinf((float)M_PI * (float)(i % syllable) / (float)syllable);
    }
}

static float sample_at(const float *sound, double time)
{
    float sum = 0;
    for (int i = (int)time - SINC_REACH + 1; time > SINC_REACH && i <= time + SINC_REACH; i++) {
        const float x = (float)(M_PI * (time - i));
        sum += sound[i] * (x == 0 ? 1 : sinf(x) / x) * (0.5f + 0.5f * cosf(x / SINC_REACH));
    }
    return sum;
}

static int append(void *context, const float *samples, size_t count)
{
    float **end = context;
    *end = mempcpy(*end, samples, count * sizeof *samples);
    return 0;
}

static double late_energy(const float *samples)
{
    double energy = 1e-12;
    for (int i = CALL / 2; i < CALL; i++)
        energy += samples[i] * samples[i];
    return energy;
}

/* What is left in the call's second half, against the near talker or else against the echo. */
static double decibels_left(Room room)
{
    static float sound[CALL + RATE], direct[CALL], heard[CALL], near[CALL], cleaned[CALL];
    babble(sound, CALL + RATE, 0.2);
    babble(near + CALL / 2, CALL / 2, room.near_level);
    const double step = 1 + 1e-6 * room.drift_ppm;
    for (int i = 0; i < CALL; i++) {
        direct[i] = 0.5f * sample_at(sound, i * step - room.round_trip * RATE);
        heard[i] = direct[i] + near[i] + between(-1e-4, 1e-4);
        for (int wall = 1; wall <= 5 && wall * 211 <= i; wall++)
            heard[i] += direct[i - wall * 211] * (wall % 2 ? -0.5f : 0.5f) / (float)wall;
    }
    float *end = cleaned;
    EchoCanceller *echo = echo_create(RATE, append, &end);
    for (int i = 0, played = 0; i < CALL; i += BLOCK) {
        for (; played < (i + BLOCK) * step; played += BLOCK)
            echo_played(echo, sound + played, BLOCK);
        echo_heard(echo, heard + i, BLOCK);
    }
    echo_destroy(echo);
    assert_true(end >= cleaned + CALL - BLOCK);
    return 10 * log10(late_energy(cleaned) / late_energy(room.near_level > 0 ? near : heard));
}

TEST(clocks_that_differ_let_no_echo_through)
{
    static const double drifts[] = {0, 100, -100, 500};
    for (size_t i = 0; i < sizeof drifts / sizeof *drifts; i++)
        assert_true(decibels_left((Room){0.08, .drift_ppm = drifts[i]}) < -30);
}

TEST(a_long_round_trip_lets_no_echo_through)
{
    assert_true(decibels_left((Room){.round_trip = 0.28}) < -30);
    assert_true(decibels_left((Room){0.45, .drift_ppm = -100}) < -30);
}

TEST(a_near_talker_comes_through_the_echo)
{
    assert_true(fabs(decibels_left((Room){0.28, 100, .near_level = 0.1})) < 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reference_that_is_late_once_lets_no_echo_through),
        cmocka_unit_test(a_reference_that_stays_a_little_late_lets_no_echo_through),
        cmocka_unit_test(a_reference_that_stays_late_adds_no_lasting_delay),
        cmocka_unit_test(clocks_that_differ_let_no_echo_through),
        cmocka_unit_test(a_long_round_trip_lets_no_echo_through),
        cmocka_unit_test(a_near_talker_comes_through_the_echo),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

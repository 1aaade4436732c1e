/* The playback queue, over simulated time. */
#include "src/live/devices/pacer.h"

#include "dsp/signal/splice.h"
#include "tests/unit/unit.h"

enum {
    RATE = 16000,
    FRAME = 1280,
    CALLBACK = 160,
    MARGIN_MS = 40,
    DAY_FRAMES = 24 * 3600 * RATE / FRAME
};

typedef struct {
    Pacer pacer;
    double speed; /* of the speaker's clock against the microphone's */
    int64_t written, played;
    int dropouts, most_ms, last_ms;
} Queue;

/* A frame arrives when the microphone's clock reads `now`, in samples. */
static void arrive(Queue *queue, double now)
{
    const int64_t due = (int64_t)(now * queue->speed / CALLBACK) * CALLBACK;
    const bool starved = queue->written < due;
    queue->dropouts += starved && queue->played > 0;
    queue->played = due;
    queue->written = starved ? due : queue->written;
    const int queued = (int)(queue->written - due);
    const Pacing pacing = pacer_next(&queue->pacer, queued, starved, FRAME);
    queue->written += pacing.silence + FRAME + pacing.change;
    queue->last_ms = queued * 1000 / RATE;
    queue->most_ms = queue->last_ms > queue->most_ms ? queue->last_ms : queue->most_ms;
}

static Queue queue_with(double ppm)
{
    Queue queue = {.speed = 1 + 1e-6 * ppm};
    pacer_init(&queue.pacer, RATE, MARGIN_MS);
    return queue;
}

TEST(a_day_of_drift_neither_drops_out_nor_delays)
{
    static const double drifts[] = {-1000, -200, 0, 200, 1000};
    for (int i = 0; i < 5; i++) {
        Queue queue = queue_with(drifts[i]);
        for (int frame = 1; frame <= DAY_FRAMES; frame++)
            arrive(&queue, (double)frame * FRAME + between(0, 0.01 * RATE));
        assert_int_equal(queue.dropouts, 0);
        assert_in_range(queue.most_ms, MARGIN_MS, MARGIN_MS + 35);
    }
}

TEST(the_delay_comes_back_after_a_stall)
{
    for (int stall = RATE / 20; stall < 2 * RATE; stall += 777) {
        Queue queue = queue_with(0);
        for (int frame = 1; frame < 120; frame++)
            arrive(&queue, fmax((double)frame * FRAME, frame < 20 ? 0 : 20.0 * FRAME + stall));
        assert_int_equal(queue.dropouts, 1);
        assert_in_range(queue.last_ms, MARGIN_MS - 10, MARGIN_MS + 25);
    }
}

TEST(the_slip_is_the_same_share_of_a_frame_at_48_khz)
{
    for (int factor = 1; factor <= 3; factor += 2) {
        Pacer pacer;
        pacer_init(&pacer, factor * RATE, MARGIN_MS);
        for (int frame = 0; frame < 20; frame++)
            pacer_next(&pacer, 0, false, factor * FRAME);
        assert_int_equal(pacer_next(&pacer, 0, false, factor * FRAME).change, 2 * factor);
    }
}

TEST(a_splice_leaves_no_click)
{
    static const int changes[] = {PACER_MAX_GROWTH, -2, -333, -640};
    for (int i = 0; i < 4; i++) {
        float samples[FRAME + PACER_MAX_GROWTH];
        for (int j = 0; j < FRAME; j++)
            samples[j] = sinf(0.05f * (float)j);
        const int count = splice_samples(samples, FRAME, changes[i]);
        assert_int_equal(count, FRAME + changes[i]);
        assert_true(samples[0] == 0 && samples[count - 1] == sinf(0.05f * (FRAME - 1)));
        for (int j = 1; j < count; j++)
            assert_true(fabsf(samples[j] - samples[j - 1]) < 0.1f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_day_of_drift_neither_drops_out_nor_delays),
        cmocka_unit_test(the_delay_comes_back_after_a_stall),
        cmocka_unit_test(the_slip_is_the_same_share_of_a_frame_at_48_khz),
        cmocka_unit_test(a_splice_leaves_no_click),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

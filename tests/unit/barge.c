/* The assistant's own echo against a person's voice, in a room that is only numbers. */
#include "src/live/barge_in.h"
#include "src/live/speech_queue.h"
#include "tests/unit/unit.h"

enum { DELAY = 18, BLOCKS = 3000 };

typedef struct {
    int first_pause, interrupted, listened, paused;
} Outcome;

/* The echo grows twentyfold at `worsens`. The detector takes it for speech, however faint. */
static Outcome play(float echo, int worsens, int person_from)
{
    static bool played[BLOCKS];
    Barge barge = {0};
    Outcome outcome = {0};
    for (int now = 0, held = false; now < BLOCKS && !outcome.interrupted; now++) {
        played[now] = !held;
        const float own =
            now >= DELAY && played[now - DELAY] ? echo * (now >= worsens ? 20.0f : 1) : 0;
        const float power = (own + (now >= person_from ? 0.01f : 0)) * between(0.3, 1);
        const BargeVerdict verdict = barge_step(&barge, (BargeBlock){power, true, true, DELAY + 5});
        held = verdict == BARGE_PAUSE;
        outcome.first_pause = held && !outcome.paused ? now : outcome.first_pause;
        outcome.paused += held;
        outcome.listened += verdict == BARGE_LISTEN;
        outcome.interrupted = verdict == BARGE_INTERRUPT ? now : 0;
    }
    return outcome;
}

TEST(an_echo_never_interrupts_and_pauses_only_when_it_grows)
{
    for (int decibels = 0; decibels < 70; decibels += 10) {
        const float echo = powf(10, (float)-decibels / 10);
        assert_int_equal(play(echo, BLOCKS, BLOCKS).paused, 0);
        const Outcome outcome = play(echo, 1000, BLOCKS);
        assert_int_equal(outcome.interrupted + outcome.listened, 0);
        assert_in_range(outcome.paused, 0, BARGE_BLOCKS_PER_SECOND);
    }
}

TEST(a_person_above_the_echo_pauses_it_at_once_and_then_interrupts)
{
    for (int from = 100; from < 2000; from += 317) {
        const Outcome outcome = play(1e-4f, BLOCKS, from);
        assert_in_range(outcome.first_pause, from, from + 3);
        assert_in_range(outcome.interrupted, from + DELAY, from + 2 * DELAY);
    }
}

TEST(listening_waits_for_the_echo_to_end)
{
    Barge barge = {0};
    barge_step(&barge, (BargeBlock){0, true, false, DELAY});
    int ignored = 0;
    while (barge_step(&barge, (BargeBlock){1, false, true, DELAY}) == BARGE_IGNORE)
        ignored++;
    assert_in_range(ignored, DELAY, 2 * DELAY);
}

/* Or else the rest of the same burst from the microphone would interrupt it again. */
TEST(a_paused_voice_is_silent_as_soon_as_it_is_stopped)
{
    static const float samples[100];
    SpeechQueue *queue = speech_queue_create();
    Error error = {0};
    Cue cue = speech_queue_cue(queue, (Stopper){0}, &error);
    AudioWriter *writer = cue_open_writer(&cue, (AudioFormat){SPOKEN_RATE, 1});
    assert_int_equal(writer->write(writer, samples, 100), 0);
    speech_queue_hold(queue, true);
    speech_queue_feed(queue, NULL, NULL, NULL);
    assert_true(speech_queue_is_sounding(queue));
    speech_queue_stop(queue);
    assert_false(speech_queue_is_sounding(queue));
    free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_echo_never_interrupts_and_pauses_only_when_it_grows),
        cmocka_unit_test(a_person_above_the_echo_pauses_it_at_once_and_then_interrupts),
        cmocka_unit_test(listening_waits_for_the_echo_to_end),
        cmocka_unit_test(a_paused_voice_is_silent_as_soon_as_it_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

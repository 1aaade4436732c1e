/* The sender and the jitter buffer, across a simulated network. A frame's codes hold its number. */
#include "src/codec/jitter.h"

#include "tests/unit/unit.h"

#define FRAME 0.08
#define TICK 0.004

enum { IN_FLIGHT = 512 };

typedef struct {
    int redundancy;
    double seconds, loss, jitter, duplicates, drift_ppm;
    double outage_start, outage_end; /* packets sent between are lost, or held if `stalls` */
    bool stalls, no_pauses;
    bool prompt_vad, sends_pauses;
    bool faint; /* speech is too little above the background for its onset to stand out */
    int bundled, silent_frames; /* a long pause, from 20 s on */
    double loss_end;            /* 0 if the loss goes on */
    double settled;             /* delays are noted from then on */
    double grace;
} Scenario;

typedef struct {
    int64_t spoken, heard, packets;
    int64_t interruptions; /* of speech, to wait longer, once it has settled */
    double least_delay, most_delay, last_delay;
    double most_starved; /* how far playing fell behind the clock, once it has settled */
    double played;       /* seconds of audio, less the time that has passed */
} Outcome;

static struct {
    double arrival; /* 0 if the place is free */
    int64_t newest;
    CallPacket packet;
} flights[IN_FLIGHT];

static int flights_used;
static uint16_t highest_sequence;
static SpeechcodecModel *model;

/* Three seconds of speech, which the detector notices two frames late, and two of pause. */
static bool is_speech(const Scenario *scenario, int64_t index, int lateness)
{
    return (scenario->no_pauses || index % 62 >= 25 + lateness) &&
           !(index >= 250 && index < 250 + scenario->silent_frames);
}

static void send_frame(const Scenario *scenario, SpeechcodecSender *sender, int64_t index,
                       double now, Outcome *outcome)
{
    const int repeats = scenario->redundancy;
    const SpeechcodecSending how = {4, repeats, scenario->bundled, scenario->sends_pauses};
    outcome->spoken += is_speech(scenario, index, 0);
    const float power = scenario->faint ? 6e-6f : 1e-2f;
    const SpeechcodecFrame frame = {{index % 1024, index / 1024 % 1024, index >> 20},
                                    .codebooks = 16,
                                    .activity =
                                        is_speech(scenario, index, scenario->prompt_vad ? 0 : 2)};
    uint8_t bytes[SPEECHCODEC_MAX_CALL_PACKET];
    const int size = speechcodec_send(sender, &how, &frame,
                                      is_speech(scenario, index, 0) ? power : 1e-6f, now, bytes);
    assert_true(size >= 0);
    if (size == 0)
        return;
    outcome->packets++;
    const bool out = now >= scenario->outage_start && now < scenario->outage_end;
    const bool lossy = scenario->loss_end == 0 || now < scenario->loss_end;
    if ((lossy && between(0, 1) < scenario->loss) || (out && !scenario->stalls))
        return;
    for (int copies = 1 + (between(0, 1) < scenario->duplicates), i = 0; copies > 0; i++) {
        if (flights[i].arrival > 0)
            continue;
        flights[i].arrival =
            (out ? scenario->outage_end : now) + 0.001 + between(0, scenario->jitter);
        flights[i].newest = index;
        assert_true(call_get(&flights[i].packet, (Bytes){bytes, size}));
        flights_used = i < flights_used ? flights_used : i + 1;
        copies--;
    }
}

static void receive(JitterBuffer *jitter, double now)
{
    for (int i = 0; i < flights_used; i++) {
        if (flights[i].arrival > 0 && flights[i].arrival <= now) {
            flights[i].arrival = 0;
            const int ahead = (int16_t)(flights[i].packet.sequence - highest_sequence);
            highest_sequence += ahead > 0 ? ahead : 0;
            jitter_put(jitter, &flights[i].packet, model, flights[i].newest,
                       ahead > 0 ? ahead - 1 : 0, now);
        }
    }
}

static void note_frame(const Scenario *scenario, const SpeechcodecFrame *frame, double now,
                       int64_t *last, Outcome *outcome)
{
    const int64_t index = frame->codes[0] + (frame->codes[1] << 10) + (frame->codes[2] << 20);
    assert_true(index > *last);
    *last = index;
    outcome->heard += is_speech(scenario, index, 0);
    outcome->last_delay = now - (double)index * FRAME * (1 + 1e-6 * scenario->drift_ppm);
    if (now < scenario->settled)
        return;
    outcome->least_delay = fmin(outcome->least_delay, outcome->last_delay);
    outcome->most_delay = fmax(outcome->most_delay, outcome->last_delay);
}

static Outcome simulate(Scenario scenario)
{
    static JitterBuffer jitter;
    jitter_init(&jitter, FRAME);
    jitter.grace = scenario.grace;
    memset(flights, 0, sizeof flights);
    highest_sequence = flights_used = 0;
    SpeechcodecSender *sender;
    assert_int_equal(speechcodec_sender_create(&sender, model, 1), 0);
    Outcome outcome = {.least_delay = INFINITY};
    int64_t next = 0, last = -1, ticks = 0;
    for (double now; (now = TICK * (double)ticks) < scenario.seconds; ticks++) {
        if (now >= (double)next * FRAME * (1 + 1e-6 * scenario.drift_ppm))
            send_frame(&scenario, sender, next++, now, &outcome);
        receive(&jitter, now);
        int64_t due = jitter.next;
        for (Playout playout; (playout = jitter_take(&jitter, now)).kind != PLAY_NOTHING;) {
            outcome.played += playout.share * FRAME;
            outcome.interruptions +=
                playout.kind == PLAY_LOST && jitter.next == due && now >= scenario.settled;
            due = jitter.next;
            if (playout.frame)
                note_frame(&scenario, playout.frame, now, &last, &outcome);
        }
        if (now >= scenario.settled)
            outcome.most_starved =
                fmax(outcome.most_starved, now - ((double)jitter.next * FRAME + jitter.offset));
    }
    speechcodec_sender_destroy(sender);
    outcome.played -= scenario.seconds;
    return outcome;
}

static double share_heard(Outcome outcome)
{
    return (double)outcome.heard / (double)outcome.spoken;
}

TEST(no_word_is_clipped_and_pauses_send_little)
{
    for (int redundancy = 0; redundancy <= MAX_REDUNDANCY; redundancy++) {
        const Outcome outcome =
            simulate((Scenario){redundancy, .seconds = 100 * 62 * FRAME + 1.5, .faint = true});
        assert_int_equal(outcome.heard, outcome.spoken);
        assert_true(outcome.packets < outcome.spoken + 6 * 100L);
        assert_true(outcome.most_delay < fmax(redundancy, 2) * FRAME + 0.025);
    }
}

TEST(repeats_cover_random_loss_at_a_steady_delay)
{
    const Outcome outcome = simulate((Scenario){2, .seconds = 600, .loss = 0.2, .settled = 5});
    assert_true(share_heard(outcome) > 0.97);
    assert_true(outcome.most_delay - outcome.least_delay < 0.01);
}

TEST(a_long_pause_does_not_make_it_forget_the_loss)
{
    int64_t interruptions = 0;
    for (int run = 0; run < 50; run++)
        interruptions += simulate((Scenario){2, .seconds = 100, .loss = 0.2, .settled = 20,
                                             .no_pauses = true, .silent_frames = 750})
                             .interruptions;
    assert_true(interruptions <= 2);
}

TEST(a_clean_network_waits_for_no_repeat)
{
    for (int redundancy = 0; redundancy <= MAX_REDUNDANCY; redundancy++) {
        const Outcome outcome =
            simulate((Scenario){redundancy, .seconds = 13 * 62 * FRAME + 1.5, .prompt_vad = true});
        assert_int_equal(outcome.heard, outcome.spoken);
        assert_true(outcome.most_delay < 0.025);
    }
}

TEST(a_late_vad_clips_no_word_and_delays_only_faint_ones)
{
    for (int faint = 0; faint < 2; faint++) {
        const Outcome outcome =
            simulate((Scenario){2, .seconds = 13 * 62 * FRAME + 1.5, .faint = faint});
        assert_int_equal(outcome.heard, outcome.spoken);
        assert_true(outcome.packets <= outcome.spoken + 8 * 13L + 2);
        assert_true(outcome.most_delay < faint * 2 * FRAME + 0.025);
    }
}

TEST(the_wait_follows_loss_up_within_seconds_and_down_again)
{
    int adapted = 0;
    for (int run = 0; run < 100; run++)
        adapted +=
            simulate((Scenario){2, .seconds = 3, .loss = 0.2, .no_pauses = true}).last_delay >
            FRAME;
    assert_true(adapted >= 95);
    for (int sends_pauses = 0; sends_pauses < 2; sends_pauses++) {
        const Outcome outcome =
            simulate((Scenario){2, .seconds = 60, .loss = 0.2, .loss_end = 20, .settled = 40,
                                .prompt_vad = true, .sends_pauses = sends_pauses});
        assert_true(outcome.most_delay < 0.04);
    }
}

TEST(only_a_line_that_loses_little_may_drain_the_speaker)
{
    const Scenario line = {
        .redundancy = 1, .seconds = 120, .no_pauses = true, .settled = 10, .grace = 0.02};
    Scenario lossy = line, late = line;
    lossy.loss = 0.2;
    late.outage_start = 60;
    late.outage_end = 60.1;
    assert_true(simulate(lossy).most_starved == 0);
    assert_true(simulate(late).most_starved > 0.01);
}

TEST(one_stray_loss_adds_no_delay)
{
    const Outcome outcome = simulate(
        (Scenario){2, .seconds = 20, .outage_start = 3, .outage_end = 3.08, .no_pauses = true});
    assert_true(outcome.spoken - outcome.heard <= 2 && outcome.most_delay < 0.025);
}

TEST(bundles_lose_nothing_and_wait_only_for_their_own_length)
{
    for (int bundled = 1; bundled <= 6; bundled++) {
        const Outcome outcome = simulate((Scenario){2, .seconds = 20 * 62 * FRAME + 1.5,
                                                    .bundled = bundled, .prompt_vad = true});
        assert_int_equal(outcome.heard, outcome.spoken);
        assert_true(outcome.most_delay < bundled * FRAME + 0.025);
        assert_true(outcome.packets < outcome.spoken / (bundled + 1) + 7 * 20L);
    }
}

TEST(the_buffer_grows_to_cover_jitter)
{
    for (int no_pauses = 0; no_pauses < 2; no_pauses++) {
        const Outcome outcome = simulate((Scenario){0, .seconds = 600, .jitter = 0.2,
                                                    .duplicates = 0.2, .no_pauses = no_pauses});
        assert_true(share_heard(outcome) > 0.96);
        assert_true(outcome.most_delay < 0.55 && fabs(outcome.played) < 0.5);
    }
}

TEST(the_delay_comes_back_after_an_outage_or_a_stall)
{
    for (int i = 0; i < 12; i++) {
        const double length = (double[]){0.5, 2, 10}[i / 4];
        const Outcome outcome =
            simulate((Scenario){2, .seconds = 60, .outage_start = 13, .outage_end = 13 + length,
                                .stalls = i % 2, .no_pauses = i / 2 % 2});
        assert_true((double)(outcome.spoken - outcome.heard) * FRAME < length + 1);
        assert_true(outcome.last_delay < 0.35);
    }
}

TEST(a_day_of_drift_leaves_the_delay_bounded)
{
    for (int i = 0; i < 2; i++) {
        const Outcome outcome = simulate((Scenario){2, .seconds = 24 * 3600, .prompt_vad = true,
                                                    .jitter = 0.01, .drift_ppm = i ? 200 : -200});
        assert_true(share_heard(outcome) > 0.9999 && fabs(outcome.played) < 0.5);
        assert_true(outcome.least_delay > 0 && outcome.most_delay < 0.08);
    }
}

TEST(drift_is_followed_without_pauses_too)
{
    for (int i = 0; i < 2; i++) {
        const Outcome outcome = simulate(
            (Scenario){2, .seconds = 3600, .drift_ppm = i ? 500 : -500, .no_pauses = true});
        assert_true(share_heard(outcome) > 0.999);
        assert_true(outcome.least_delay > 0 && outcome.most_delay < 0.19);
    }
}

/* Neither is speech: cries with breaths between, and a steady alarm. */
TEST(whatever_stands_out_from_the_background_is_sent)
{
    for (int steady = 0; steady < 2; steady++) {
        SpeechcodecSender *sender;
        uint8_t bytes[SPEECHCODEC_MAX_CALL_PACKET];
        assert_int_equal(speechcodec_sender_create(&sender, model, 1), 0);
        for (int i = 0; i < 150; i++) {
            const bool loud = i >= 30 && (steady || i % 15 < 12);
            const int size = speechcodec_send(sender, &(SpeechcodecSending){.codebooks = 4},
                                              &(SpeechcodecFrame){.codebooks = 16},
                                              loud ? 3e-5f : 2e-7f, i * FRAME, bytes);
            CallPacket packet;
            assert_true(!loud || (call_get(&packet, (Bytes){bytes, size}) &&
                                  !packet.quiet[packet.frame_count - 1]));
            assert_true(i >= 30 || i % 12 == 0 || size == 0);
        }
        speechcodec_sender_destroy(sender);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_word_is_clipped_and_pauses_send_little),
        cmocka_unit_test(repeats_cover_random_loss_at_a_steady_delay),
        cmocka_unit_test(a_long_pause_does_not_make_it_forget_the_loss),
        cmocka_unit_test(a_clean_network_waits_for_no_repeat),
        cmocka_unit_test(a_late_vad_clips_no_word_and_delays_only_faint_ones),
        cmocka_unit_test(the_wait_follows_loss_up_within_seconds_and_down_again),
        cmocka_unit_test(only_a_line_that_loses_little_may_drain_the_speaker),
        cmocka_unit_test(one_stray_loss_adds_no_delay),
        cmocka_unit_test(bundles_lose_nothing_and_wait_only_for_their_own_length),
        cmocka_unit_test(the_buffer_grows_to_cover_jitter),
        cmocka_unit_test(the_delay_comes_back_after_an_outage_or_a_stall),
        cmocka_unit_test(a_day_of_drift_leaves_the_delay_bounded),
        cmocka_unit_test(whatever_stands_out_from_the_background_is_sent),
        cmocka_unit_test(drift_is_followed_without_pauses_too),
    };
    if (speechcodec_model_open(&model, NULL, 0, NULL, 0) < 0)
        return 1;
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    speechcodec_model_close(model);
    return failed;
}

/* The radio's timing, on a simulated clock. */
#include "src/live/radio/station.h"
#include "tests/unit/unit.h"

#define FRAME_SECONDS 0.08

static Station station;

static void set_up(const char *callsign, int codebooks, RadioSettings radio)
{
    static Settings settings;
    static SpeechcodecModel *model; /* it outlives the station */
    settings_init(&settings);
    settings.codec.codebooks = codebooks;
    settings.radio.ptt = radio.ptt;
    settings.radio.air_rate = radio.air_rate;
    settings.radio.packet_ms = radio.packet_ms ? radio.packet_ms : settings.radio.packet_ms;
    snprintf(settings.radio.callsign, SETTING_TEXT_SIZE, "%s", callsign);
    snprintf(settings.radio.tnc, SETTING_TEXT_SIZE, "./never-opened");
    assert_true(model || speechcodec_model_open(&model, NULL, 0, NULL, 0) == 0);
    station_release(&station);
    assert_int_equal(station_init(&station, &settings, model, &(Error){0}), 0);
}

static void assert_fit(int frames, bool varies, int parity, bool reported)
{
    const PacketPlan *plan = &station.transmitter.packer.plan;
    assert_int_equal(plan->shape.frames, frames);
    assert_int_equal(plan->varies, varies);
    assert_int_equal(plan->parity, parity);
    assert_int_equal(error_is_set(&station.misfit), reported);
}

TEST(packets_grow_and_then_thin_to_fit_the_channel)
{
    set_up("N0CALL", 6, (RadioSettings){0});
    assert_fit(13, false, 0, false);
    set_up("N0CALL", 8, (RadioSettings){0});
    assert_fit(13, true, 0, false);
    set_up("N0CALL", 4, (RadioSettings){.packet_ms = 160});
    assert_fit(8, false, 0, true);
    set_up("N0CALL", 16, (RadioSettings){.air_rate = 9600});
    assert_fit(11, false, 100, false);
    set_up("", 16, (RadioSettings){0});
    assert_fit(11, false, 100, false);
    set_up("", 16, (RadioSettings){.packet_ms = 80});
    assert_fit(2, false, 0, true);
    set_up("N0CALL", 16, (RadioSettings){.air_rate = 300});
    assert_fit(46, true, 0, true);
}

TEST(a_slow_channel_is_never_overfilled_and_the_backlog_stays_short)
{
    set_up("N0CALL", 4, (RadioSettings){.air_rate = 300});
    Transmitter *transmitter = &station.transmitter;
    double air = 0;
    station.muted = false;
    for (int frame = 0; frame < 2000; frame++) {
        const double now = frame * FRAME_SECONDS;
        SpeechcodecFrame noise = {.codebooks = 16, .activity = 1};
        for (int i = 0; i < 4; i++)
            noise.codes[i] = (frame * 4 + i) * 2654435761u >> 22;
        station_hear(&station, &noise, VOICE_SILENT, now);
        const KissPacket *packet = transmitter_take(transmitter, true, now);
        assert_true(!packet || air <= now);
        air += packet ? packet->air_seconds : 0;
        assert_true(transmitter->waiting <= 1);
    }
    assert_true(air > 150 && transmitter->dropped > 15);
}

/* Each character is a frame: "s" is speech, and "b" speech with the speaker busy. */
static int frames_sent(Ptt *ptt, const char *frames, bool muted)
{
    int sent = 0;
    for (; *frames; frames++) {
        const PttStep step =
            ptt_step(ptt, (PttInput){*frames == '.' ? 0 : 1, muted, *frames == 'b'});
        sent += step.lead_in + step.send;
    }
    return sent;
}

TEST(vox_takes_in_the_first_word_and_rests_after_its_limit)
{
    Ptt ptt = {.vox = true, .limit_frames = 30, .tail_frames = 3};
    assert_int_equal(frames_sent(&ptt, "...s....bbbb........", false), 0);
    assert_int_equal(frames_sent(&ptt, "sss..s...............", false), 6 + 5 + 12);
    assert_int_equal(frames_sent(&ptt, "ssss", true), 0);
    assert_int_equal(frames_sent(&ptt, "ssssssssssssssssssssssssssssssssssss....ssss", false), 30);
    assert_int_equal(frames_sent(&ptt, "............ss", false), 7);
    assert_int_equal(frames_sent(&ptt, "ssssss", true), 3);
}

typedef struct {
    double arrival;
    int first_frame, transmission;
} Arrival;

/* Gives the frame played in each 80 ms, as its number plus 1, or 0 where one is concealed. */
static void play(int played[100], const Arrival *arrivals, int count)
{
    static Receiver receiver;
    static RadioPacket packet = {.shape = {4, 10}};
    receiver = (Receiver){.frame_seconds = FRAME_SECONDS};
    memset(played, 0, 100 * sizeof *played);
    for (int tick = 0, at = 0; tick < 800; tick++) {
        const double now = 0.01 * tick;
        for (; count > 0 && arrivals->arrival <= now; arrivals++, count--) {
            packet.first_frame = arrivals->first_frame;
            packet.transmission = arrivals->transmission;
            for (int i = 0; i < packet.shape.frames; i++)
                packet.frames[i] = (SpeechcodecFrame){{packet.first_frame + i + 1}, .codebooks = 4};
            receiver_put(&receiver, &packet, now);
        }
        for (Playout playout; (playout = receiver_take(&receiver, now)).kind != PLAY_NOTHING;)
            played[at++] = playout.frame ? playout.frame->codes[0] : 0;
    }
    assert_false(receiver.playing);
}

TEST(a_lost_packet_keeps_its_place_and_a_late_one_is_played_whole)
{
    int played[100];
    play(played, (Arrival[]){{0, 0, 0}, {1.7, 20, 0}, {2.0, 40, 0}}, 3);
    for (int i = 0; i < 50; i++)
        assert_int_equal(played[i], i / 10 % 2 ? 0 : i + 1);
    play(played, (Arrival[]){{0, 0, 0}, {1.32, 10, 0}, {1.6, 20, 0}}, 3);
    for (int i = 0; i < 35; i++)
        assert_int_equal(played[i], i < 10 ? i + 1 : i < 15 ? 0 : i - 4);
}

TEST(a_second_talker_does_not_break_in)
{
    int played[100];
    play(played, (Arrival[]){{0, 0, 0}, {0.4, 500, 1}, {0.8, 10, 0}, {1.2, 510, 1}}, 4);
    for (int i = 0; i < 40; i++)
        assert_int_equal(played[i], i < 20 ? i + 1 : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_grow_and_then_thin_to_fit_the_channel),
        cmocka_unit_test(a_slow_channel_is_never_overfilled_and_the_backlog_stays_short),
        cmocka_unit_test(vox_takes_in_the_first_word_and_rests_after_its_limit),
        cmocka_unit_test(a_lost_packet_keeps_its_place_and_a_late_one_is_played_whole),
        cmocka_unit_test(a_second_talker_does_not_break_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

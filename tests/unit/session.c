/* The link's packets, and which of them a session believes. */
#include "src/live/link/session.h"

#include <sodium.h>

#include "tests/unit/unit.h"

static const uint8_t key[KEY_SIZE] = {1}, other_key[KEY_SIZE] = {2};
static int64_t missing;

static Message stamped(LinkSession *from, int frames)
{
    Message message = {
        .call = {.codebooks = 16, .redundancy = 2, .frame_count = frames, .timestamp = 0xFEDCBA98}};
    for (int i = 0; i < frames; i++) {
        message.call.quiet[i] = below(2);
        for (int j = 0; j < 16; j++)
            message.call.codes[i][j] = below(1024);
    }
    session_stamp(from, &message);
    return message;
}

static Message prove(LinkSession *from, LinkSession *to)
{
    Message hello = stamped(from, 0);
    hello.call.echo = to->challenge;
    assert_int_equal(session_admit(to, &hello, &missing), ADMIT_NEW_PEER);
    return hello;
}

TEST(packets_come_back_as_they_were_sent)
{
    LinkSession session;
    session_init(&session, true);
    session.sent = 0x123456789AULL;
    for (int frames = 0; frames <= MAX_PACKET_FRAMES; frames++) {
        for (int sealed = 0; sealed < 2; sealed++) {
            Message sent = stamped(&session, frames), got;
            uint8_t packet[WIRE_MAX_SIZE];
            const size_t size = wire_write(packet, &sent, sealed ? key : NULL);
            assert_int_equal(size, 22 + 28 * sealed + (frames ? 20 * frames : 24));
            assert_int_equal(wire_read(&got, packet, size, sealed ? key : NULL), WIRE_GOOD);
            assert_true(got.counter == (sealed ? sent.counter : sent.counter % 65536) &&
                        got.call.timestamp == sent.call.timestamp);
            assert_memory_equal(got.call.codes, sent.call.codes, sizeof got.call.codes);
            assert_memory_equal(got.call.quiet, sent.call.quiet, sizeof got.call.quiet);
        }
    }
}

TEST(any_change_to_a_sealed_packet_is_caught)
{
    LinkSession session;
    session_init(&session, true);
    Message message = stamped(&session, 3), got;
    uint8_t packet[WIRE_MAX_SIZE], plain[WIRE_MAX_SIZE];
    const size_t size = wire_write(packet, &message, key),
                 plain_size = wire_write(plain, &message, NULL);
    assert_null(memmem(packet, size, plain + plain_size - 8, 8));
    for (size_t bit = 0; bit < 8 * size; bit++) {
        packet[bit / 8] ^= 1 << bit % 8;
        assert_int_not_equal(wire_read(&got, packet, size, key), WIRE_GOOD);
        packet[bit / 8] ^= 1 << bit % 8;
        assert_int_not_equal(wire_read(&got, packet, bit / 8, key), WIRE_GOOD);
    }
    assert_int_equal(wire_read(&got, packet, size, other_key), WIRE_FORGED);
    assert_int_equal(wire_read(&got, packet, size, NULL), WIRE_SEALED);
    assert_int_equal(wire_read(&got, plain, plain_size, key), WIRE_NOT_SEALED);
}

TEST(each_packet_is_taken_once_in_any_order)
{
    for (int keyed = 0; keyed < 2; keyed++) {
        LinkSession a, b;
        session_init(&a, keyed);
        session_init(&b, keyed);
        a.sent = 65500;
        prove(&a, &b);
        missing = 0;
        for (int round = 0; round < 50; round++) {
            const Message first = stamped(&a, 1), lost = stamped(&a, 1), third = stamped(&a, 1);
            (void)lost;
            assert_int_equal(session_admit(&b, &third, &missing), ADMIT_FRESH);
            assert_int_equal(session_admit(&b, &first, &missing), ADMIT_FRESH);
            assert_int_equal(session_admit(&b, &first, &missing), ADMIT_REPLAYED);
            assert_int_equal(session_admit(&b, &third, &missing), ADMIT_REPLAYED);
        }
        assert_int_equal(missing, 50);
    }
}

static void assert_disbelieved(LinkSession *session, const Message *message)
{
    for (int i = 0; i < 40; i++)
        assert_in_range(session_admit(session, message, &missing), ADMIT_REPLAYED, ADMIT_UNPROVEN);
}

TEST(a_recording_is_useless_after_either_end_restarts)
{
    LinkSession a, b;
    session_init(&a, true);
    session_init(&b, true);
    const Message hello = prove(&a, &b), unheard = stamped(&a, 1), own = stamped(&b, 1);
    assert_disbelieved(&b, &own);
    for (int restart = 0; restart < 3; restart++) {
        session_init(restart < 2 ? &a : &b, true);
        prove(&a, &b);
        assert_disbelieved(&b, &hello);
        assert_disbelieved(&b, &unheard);
        const Message fresh = stamped(&a, 1);
        assert_int_equal(session_admit(&b, &fresh, &missing), ADMIT_FRESH);
        assert_memory_not_equal(&fresh.session, &hello.session, SESSION_SIZE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_come_back_as_they_were_sent),
        cmocka_unit_test(any_change_to_a_sealed_packet_is_caught),
        cmocka_unit_test(each_packet_is_taken_once_in_any_order),
        cmocka_unit_test(a_recording_is_useless_after_either_end_restarts),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}

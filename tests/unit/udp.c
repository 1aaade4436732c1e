/* A peer that is given by name. The linker's --wrap puts our resolver in place of the system's. */
#include "src/live/link/udp.h"

#include <netdb.h>
#include <poll.h>
#include <stdatomic.h>

#include "src/base/clock.h"
#include "tests/unit/unit.h"

static const char *_Atomic peer_host; /* NULL while the name does not resolve */
static atomic_int lookups;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses them.
__typeof__(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    if (strcmp(host, "peer.test") == 0) {
        host = peer_host;
        lookups++;
    }
    return host ? __real_getaddrinfo(host, port, hints, found) : EAI_NONAME;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static Transport *open_towards(const char *peer)
{
    LinkSettings settings = {0};
    snprintf(settings.peer, sizeof settings.peer, "%s", peer);
    LinkRoute route;
    peer_host = "127.0.0.1";
    assert_int_equal(route_resolve(&route, &settings, &(Error){0}), 0);
    Transport *transport = udp_open(&route, NULL, &(Error){0});
    assert_non_null(transport);
    lookups = 0;
    return transport;
}

/* Of three lookups, the first may be an old one, and the third follows the second one's answer. */
static AddressText peer_after_lookup(Transport *transport, void (*prompt)(Transport *, double),
                                     const char *host)
{
    static double ahead;
    peer_host = host;
    for (int wanted = lookups + 3, turns = 0; lookups < wanted; poll(NULL, 0, 1)) {
        assert_true(++turns < 20000);
        prompt(transport, clock_now() + (ahead += 10));
    }
    return transport->name(transport, PARTY_PEER);
}

TEST(a_silent_peer_is_looked_up_again)
{
    Transport *udp = open_towards("peer.test:5004");
    udp->seek_peer(udp, clock_now());
    assert_int_equal(lookups, 0);
    assert_string_equal(peer_after_lookup(udp, udp->seek_peer, "127.0.0.2").text, "127.0.0.2:5004");
    udp->destroy(udp);
}

TEST(a_peer_that_is_heard_from_elsewhere_is_looked_up_again)
{
    Transport *udp = open_towards("peer.test:5004");
    assert_string_equal(peer_after_lookup(udp, udp->follow_sender, "127.0.0.3").text,
                        "127.0.0.3:5004");
    udp->destroy(udp);
}

/* Without a key, speech must not leave loopback. Nothing is sent here. */
TEST(a_failed_or_forbidden_answer_keeps_the_old_address)
{
    static const char *const answers[] = {NULL, "192.0.2.1", "::1", "0.0.0.0"};
    Transport *udp = open_towards("peer.test:5004");
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        assert_string_equal(peer_after_lookup(udp, udp->seek_peer, answers[i]).text,
                            "127.0.0.1:5004");
    udp->destroy(udp);
}

TEST(an_address_is_never_looked_up_again)
{
    Transport *udp = open_towards("127.0.0.1:5004");
    assert_null(udp->seek_peer);
    udp->destroy(udp);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_peer_is_looked_up_again),
        cmocka_unit_test(a_peer_that_is_heard_from_elsewhere_is_looked_up_again),
        cmocka_unit_test(a_failed_or_forbidden_answer_keeps_the_old_address),
        cmocka_unit_test(an_address_is_never_looked_up_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

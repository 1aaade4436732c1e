#include "src/live/link/session.h"

#include <sodium.h>
#include <string.h>

enum { WINDOW = 64, MAX_STRAGGLERS = 16 };

void session_init(LinkSession *session, bool keyed)
{
    *session = (LinkSession){.keyed = keyed, .sent = randombytes_uniform(1 << 15)};
    randombytes_buf(&session->own, sizeof session->own);
    randombytes_buf(&session->challenge, sizeof session->challenge);
}

void session_stamp(LinkSession *session, Message *message)
{
    message->session = session->own;
    message->call.challenge = session->challenge;
    message->counter = session->sent++;
}

static bool same_session(const SessionId *a, const SessionId *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

Admission session_admit_counter(LinkSession *session, uint64_t counter, int64_t *missing)
{
    const int64_t ahead = session->keyed ? (int64_t)counter - session->newest
                                         : (int16_t)(counter - (uint64_t)session->newest);
    /* Without a key, a large step back is RTP's 16-bit counter wrapping in a long outage. */
    if (ahead > 0 || (!session->keyed && ahead < -16 * (int64_t)WINDOW)) {
        *missing += ahead > 0 ? ahead - 1 : 0;
        session->seen = (ahead > 0 && ahead < WINDOW ? session->seen << ahead : 0) | 1;
        session->newest += ahead;
        return ADMIT_FRESH;
    }
    if (ahead <= -WINDOW || session->seen >> -ahead & 1)
        return ADMIT_REPLAYED;
    session->seen |= (uint64_t)1 << -ahead;
    *missing -= *missing > 0;
    return ADMIT_FRESH;
}

static Admission adopt(LinkSession *session, const Message *message)
{
    session->former_peer = session->peer;
    session->peer = message->session;
    session->has_peer = true;
    session->stragglers = 0;
    session->newest = (int64_t)message->counter;
    /* Refuse all earlier counters: a previous run of this daemon may have accepted them. */
    session->seen = UINT64_MAX;
    randombytes_buf(&session->challenge, sizeof session->challenge);
    return ADMIT_NEW_PEER;
}

bool session_is_own(const LinkSession *session, const Message *message)
{
    return same_session(&message->session, &session->own);
}

bool session_is_peer(const LinkSession *session, const Message *message)
{
    return session->has_peer && same_session(&message->session, &session->peer);
}

Admission session_admit(LinkSession *session, const Message *message, int64_t *missing)
{
    if (session_is_peer(session, message))
        return session_admit_counter(session, message->counter, missing);
    /* Late packets from before the peer's restart must not revive its old session. */
    if (session->has_peer && same_session(&message->session, &session->former_peer) &&
        session->stragglers++ < MAX_STRAGGLERS)
        return ADMIT_REPLAYED;
    if (!session->keyed)
        return adopt(session, message);
    if (session_is_own(session, message))
        return ADMIT_REPLAYED;
    const bool proven =
        message->call.frame_count == 0 &&
        sodium_memcmp(&message->call.echo, &session->challenge, CHALLENGE_SIZE) == 0;
    return proven ? adopt(session, message) : ADMIT_UNPROVEN;
}

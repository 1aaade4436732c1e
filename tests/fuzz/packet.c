/* Fuzzes a link's receiving side with a run of packets: each is a size, a delay and its bytes. */
#include <stdlib.h>

#include "src/live/link/link.h"
#include "tests/unit/mailbox.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void play_what_is_due(Link *link, double now)
{
    int turns = 0;
    for (Playout playout; (playout = jitter_take(&link->jitter, now)).kind != PLAY_NOTHING;)
        if (++turns > 10000 || !(playout.share >= 0 && playout.share <= 1) ||
            (playout.frame && playout.frame->codebooks < 4))
            abort();
}

/* A packet that parses is also sealed and sent again, to get behind the seal. */
static void receive(Link links[2], const uint8_t *packet, size_t size, double now)
{
    link_receive(&links[0], packet, size, now);
    link_receive(&links[1], packet, size, now);
    Message message;
    uint8_t sealed[WIRE_MAX_SIZE];
    if (wire_read(&message, packet, size, NULL) != WIRE_GOOD)
        return;
    if (message.marker)
        message.echo = links[1].session.challenge;
    link_receive(&links[1], sealed, wire_write(sealed, &message, links[1].key), now);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SpeechcodecModel *model;
    static Settings settings;
    static Link links[2];
    LinkCounts counts = {0};
    settings_init(&settings);
    if (!model && speechcodec_model_open(&model, NULL, 0, NULL, 0) < 0)
        abort();
    static Mailbox outbox;
    outbox = mailbox_for(NULL);
    for (int i = 0; i < 2; i++) {
        link_init(&links[i], i ? (uint8_t[KEY_SIZE]){1} : NULL, model, &settings, &counts,
                  &(Error){0});
        links[i].transport = &outbox.base;
    }
    double now = 1000;
    for (size_t at = 0; at + 2 <= size && at + 2 + data[at] <= size; at += 2 + data[at]) {
        now += 0.0001 * data[at + 1] * data[at + 1];
        receive(links, data + at + 2, data[at], now);
        play_what_is_due(&links[0], now);
        play_what_is_due(&links[1], now);
    }
    return 0;
}

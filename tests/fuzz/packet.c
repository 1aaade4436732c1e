/* Fuzzes a link's receiving side with a run of packets: each is a size, a delay and its bytes. */
#include <math.h>
#include <stdlib.h>

#include "src/live/link/link.h"
#include "tests/unit/mailbox.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void play_what_is_due(Link *link, double now)
{
    int turns = 0;
    float samples[1280];
    for (int count; (count = speechcodec_receiver_play(link->receiver, samples, now));)
        if (++turns > 10000 || count < 0 || count > 1280 || !isfinite(samples[count - 1]))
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
    if (message.call.marker)
        message.call.echo = links[1].session.challenge;
    link_receive(&links[1], sealed, wire_write(sealed, &message, links[1].key), now);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SpeechcodecModel *model;
    static Settings settings;
    static Link links[2];
    static SpeechcodecReceiver *receivers[2];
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
        if (!receivers[i] && speechcodec_receiver_create(&receivers[i], model, 16000, 0) < 0)
            abort();
        speechcodec_receiver_reset(links[i].receiver = receivers[i]);
    }
    double now = 1000;
    for (size_t at = 0; at + 2 <= size && at + 2 + data[at] <= size; at += 2 + data[at]) {
        now += 0.0001 * data[at + 1] * data[at + 1];
        receive(links, data + at + 2, data[at], now);
        /* Decoding is slow, so only some inputs are played. */
        if (size % 64 == 0)
            play_what_is_due(&links[data[0] % 2], now);
    }
    link_release(&links[0]);
    link_release(&links[1]);
    return 0;
}

/* Fuzzes a room's briefs, each a size, a topic and a body. */
#include <stdlib.h>

#include "src/live/room/guest.h"
#include "src/live/room/voices.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void hear(void *voices, int member, const CallPacket *call, double now)
{
    float samples[1280];
    voices_put(voices, member % 2, call, now);
    voices_play(voices, samples, now);
}

static void notice(void *voices, CallEvent event, const char *name)
{
    (void)voices, (void)event;
    for (; *name; name++)
        if ((unsigned char)*name < ' ')
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SpeechcodecModel *model;
    static Voices voices;
    if (!model && speechcodec_model_open(&model, NULL, 0, NULL, 0) < 0)
        abort();
    voices = (Voices){model, 16000, .flags = 0};
    Link link = {.model = model, .peer_model = model, .peer_hosts_room = true};
    /* Decoding is slow, so only some inputs are played. */
    Guest guest = {&link, .roster.audience = {size % 64 == 0 ? hear : NULL, notice, &voices}};
    double now = 1000;
    for (size_t at = 0; at < size && at + 1 + data[at] <= size; at += 1 + data[at]) {
        uint8_t packet[WIRE_MAX_SIZE] = {0xC0 | (data[at] ? data[at + 1] : 0)};
        Brief brief;
        if (data[at] == 0)
            continue;
        memcpy(packet + 3, data + at + 2, data[at] - 1);
        if (wire_read_brief(&brief, (Bytes){packet, data[at] + 2u}, &(SessionId){0}, 0, NULL))
            guest_take_brief(&guest, &brief, now += 0.002 * data[at]);
    }
    Brief again;
    PersonName names[MEMBERS];
    roster_write(&again, &guest.roster, 0);
    json_t *members = roster_describe(&guest.roster);
    if (roster_read(names, &again) != 0 || !members)
        abort();
    json_decref(members);
    voices_release(&voices);
    return 0;
}

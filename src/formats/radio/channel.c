#include "src/formats/radio/channel.h"

#include <ctype.h>
#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "src/base/words.h"
#include "src/formats/coded/frame_sink.h"

#define DESTINATION "SPCH"

enum {
    CALL_SIZE = 6,
    ADDRESS_SIZE = CALL_SIZE + 1,
    MAX_SSID = 15,
    RESERVED_BITS = 0x60,
    LAST_ADDRESS = 1,
    UI_CONTROL = 0x03,
    COMMAND = 0x80,  /* in the destination's last byte */
    REPEATED = 0x80, /* in a digipeater's */
    /* One of those for a layer 3 of one's own. Programs take "no layer 3" for APRS. */
    OWN_PROTOCOL = 0x53,
    NO_LAYER_3 = 0xF0, /* which version 1 has */
};

static bool is_call_character(int character)
{
    return (character >= 'A' && character <= 'Z') || (character >= '0' && character <= '9');
}

static bool write_address(uint8_t *address, const char *text)
{
    const size_t length = strcspn(text, "-");
    long long ssid = 0;
    if (length < 1 || length > CALL_SIZE ||
        (text[length] && !parse_integer(text + length + 1, 0, MAX_SSID, &ssid)))
        return false;
    for (size_t i = 0; i < CALL_SIZE; i++) {
        const int character = i < length ? toupper((unsigned char)text[i]) : ' ';
        if (i < length && !is_call_character(character))
            return false;
        address[i] = (uint8_t)(character << 1);
    }
    address[CALL_SIZE] = (uint8_t)(RESERVED_BITS | ssid << 1);
    return true;
}

bool ax25_write_header(uint8_t header[AX25_HEADER_SIZE], const char *callsign)
{
    uint8_t *source = header + ADDRESS_SIZE;
    if (!write_address(header, DESTINATION) || !write_address(source, callsign))
        return false;
    header[CALL_SIZE] |= COMMAND;
    source[CALL_SIZE] |= LAST_ADDRESS;
    source[ADDRESS_SIZE] = UI_CONTROL;
    source[ADDRESS_SIZE + 1] = OWN_PROTOCOL;
    return true;
}

/* Sanitises the call sign, which is untrusted and is written to the log. */
static Callsign read_address(const uint8_t *address)
{
    Callsign call = {""};
    int length = CALL_SIZE;
    while (length > 1 && address[length - 1] >> 1 == ' ')
        length--;
    for (int i = 0; i < length; i++)
        call.text[i] = (char)(is_call_character(address[i] >> 1) ? address[i] >> 1 : '?');
    const int ssid = address[CALL_SIZE] >> 1 & MAX_SSID;
    if (ssid)
        snprintf(call.text + length, sizeof call.text - length, "-%d", ssid);
    return call;
}

size_t ax25_read_header(Callsign *source, int *hops, Bytes frame)
{
    size_t end = 2 * (size_t)ADDRESS_SIZE;
    while (end < frame.size && !(frame.bytes[end - 1] & LAST_ADDRESS))
        end += ADDRESS_SIZE;
    if (end + 2 > frame.size || frame.bytes[end] != UI_CONTROL ||
        (frame.bytes[end + 1] != OWN_PROTOCOL && frame.bytes[end + 1] != NO_LAYER_3) ||
        strcmp(read_address(frame.bytes).text, DESTINATION) != 0)
        return 0;
    *source = read_address(frame.bytes + ADDRESS_SIZE);
    for (size_t at = 3 * (size_t)ADDRESS_SIZE; at <= end; at += ADDRESS_SIZE)
        *hops += frame.bytes[at - 1] >= REPEATED;
    return end + 2;
}

/* Unless the settings say otherwise, AX.25 is Bell 202 and bare packets are LoRa at SF7. */
enum { AX25_RATE = 1200, AX25_KEYUP_MS = 180, LORA_RATE = 5470, LORA_KEYUP_MS = 40 };
/* An RNode also waits before each burst, and the longer the fuller the channel is. */
#define LORA_USABLE_SHARE 0.8
/* HDLC adds a checksum and two flags, and stuffs one bit in 62. */
enum { HDLC_BYTES = 4 };
#define STUFFING (63.0 / 62)

int channel_init(RadioChannel *channel, const RadioSettings *settings,
                 const SpeechcodecModel *model, Error *error)
{
    memset(channel, 0, sizeof *channel);
    const bool ax25 = *settings->callsign != '\0';
    if (ax25 && !ax25_write_header(channel->ax25, settings->callsign))
        return FAIL(error,
                    "radio.callsign must be up to six letters and digits, with an optional SSID "
                    "from -0 to -15, not %.32s",
                    settings->callsign);
    if (ax25)
        ax25_read_header(&channel->callsign, &(int){0}, (Bytes){channel->ax25, AX25_HEADER_SIZE});
    if (sodium_init() < 0)
        return FAIL(error, "the system has no source of random numbers");
    channel->keyed = *settings->key_file != '\0';
    if (channel->keyed && key_read(channel->key, settings->key_file, "radio.key_file", error) < 0)
        return -1;
    if (settings->plain_codes && (channel->keyed || settings->parity > 0))
        return FAIL(error, "radio.plain_codes cannot go with radio.key_file or radio.parity, which "
                           "need whole packets");
    if (settings->plain_codes && speechcodec_frame_level(model, &(SpeechcodecFrame){0}) < 0)
        return FAIL(error, "radio.plain_codes needs a model of a built-in family");
    channel->model = model;
    channel->port = settings->port;
    channel->packet_bytes = settings->packet_bytes;
    channel->plain = settings->plain_codes;
    channel->parity = channel->plain ? 0 : settings->parity;
    channel->usable_share = ax25 || settings->keyup_ms ? 1 : LORA_USABLE_SHARE;
    channel->frame_seconds = frame_seconds(model);
    channel->packet_frames = (int)lround(settings->packet_ms / (1000 * channel->frame_seconds));
    const int usual_rate = ax25 ? AX25_RATE : LORA_RATE,
              usual_keyup = ax25 ? AX25_KEYUP_MS : LORA_KEYUP_MS;
    channel->air_rate = settings->air_rate ? settings->air_rate : usual_rate;
    channel->keyup_seconds = (settings->keyup_ms ? settings->keyup_ms : usual_keyup) / 1000.0;
    return 0;
}

double channel_air_seconds(const RadioChannel *channel, size_t size)
{
    return channel->keyup_seconds + 8 * STUFFING * (double)(size + HDLC_BYTES) / channel->air_rate;
}

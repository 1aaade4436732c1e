#include "src/formats/radio/ax25.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "src/base/words.h"

#define DESTINATION "SPCH"

enum {
    CALL_SIZE = 6,
    ADDRESS_SIZE = CALL_SIZE + 1,
    MAX_SSID = 15,
    RESERVED_BITS = 0x60,
    LAST_ADDRESS = 1,
    UI_CONTROL = 0x03,
    NO_LAYER_3 = 0xF0,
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
    source[CALL_SIZE] |= LAST_ADDRESS;
    source[ADDRESS_SIZE] = UI_CONTROL;
    source[ADDRESS_SIZE + 1] = NO_LAYER_3;
    return true;
}

/* Anyone can put any bytes here, and they end up in the log. */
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

size_t ax25_read_header(Callsign *source, Bytes frame)
{
    size_t end = 2 * (size_t)ADDRESS_SIZE;
    while (end < frame.size && !(frame.bytes[end - 1] & LAST_ADDRESS))
        end += ADDRESS_SIZE;
    if (end + 2 > frame.size || frame.bytes[end] != UI_CONTROL ||
        frame.bytes[end + 1] != NO_LAYER_3 ||
        strcmp(read_address(frame.bytes).text, DESTINATION) != 0)
        return 0;
    *source = read_address(frame.bytes + ADDRESS_SIZE);
    return end + 2;
}

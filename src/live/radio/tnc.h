/* A KISS TNC on a serial line or on TCP. It is reopened whenever it goes away. No call blocks. */
#ifndef LIVE_RADIO_TNC_H
#define LIVE_RADIO_TNC_H

#include "src/base/socket.h"
#include "src/formats/radio/payload.h"

typedef struct {
    SettingText name;
    Address address; /* unset for a serial line */
    int serial_rate;
    int descriptor; /* -1 while closed */
    bool connected;
    double opened; /* the latest attempt */
    Error problem; /* why it is not connected */
    KissReader kiss;
    uint8_t unsent[KISS_MAX_FRAME];
    size_t unsent_size;
} Tnc;

/* Resolves a host name, which can block for seconds. The first poll opens the TNC. */
int tnc_init(Tnc *tnc, const RadioSettings *settings, Error *error);
void tnc_close(Tnc *tnc);

/* Passes the data of each received KISS frame to `take`. */
void tnc_poll(Tnc *tnc, double now, void (*take)(void *context, Bytes data), void *context);
/* Whether it is connected, and has room for another packet. */
bool tnc_is_ready(const Tnc *tnc);
void tnc_send(Tnc *tnc, const KissPacket *packet);

#endif

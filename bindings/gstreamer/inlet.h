/*
 * A sink pad's bytes as a SpeechcodecSource. The library pulls, so where upstream can only push, a
 * buffer is handed over from its thread to the reader's.
 */
#ifndef GSTREAMER_INLET_H
#define GSTREAMER_INLET_H

#include "bindings/gstreamer/plugin.h"

typedef struct {
    GstPad *pad;
    bool pulls;
    int64_t position; /* when pulling */
    GMutex lock;
    GCond changed;
    GstBuffer *buffer; /* the next to be read, from `used` on */
    size_t used;
    bool ended;
    GstFlowReturn flow; /* anything but GST_FLOW_OK stops both sides */
} Inlet;

/* Empties it. GST_FLOW_OK opens it again. */
void inlet_set_flow(Inlet *inlet, GstFlowReturn flow);
GstFlowReturn inlet_flow(Inlet *inlet);

/* For upstream's thread. The first waits until there is room. */
GstFlowReturn inlet_push(Inlet *inlet, GstBuffer *buffer);
void inlet_end(Inlet *inlet);

/* The callbacks of a SpeechcodecSource. Only an inlet that pulls can seek. */
ptrdiff_t inlet_read(void *inlet, void *bytes, size_t size);
int inlet_seek(void *inlet, int64_t offset);

#endif

/* What the plugin's files share. */
#ifndef GSTREAMER_PLUGIN_H
#define GSTREAMER_PLUGIN_H

#include <gst/audio/audio.h>
#include <stdbool.h>

#include "src/codec/speechcodec.h"

#define MEDIA_TYPE "audio/x-speechcodec"
#define RAW_CAPS                                                                                   \
    "audio/x-raw, format = " GST_AUDIO_NE(F32) ", layout = interleaved, rate = [4000, 384000], "   \
                                               "channels = [1, 8]"

GType speechcodec_dec_get_type(void);
GType speechcodec_enc_get_type(void);

/* Adds the templates "sink", which is always present, and "src". */
void add_pad_templates(GstElementClass *element, const char *sink_caps, const char *source_caps,
                       GstPadPresence source_presence);
GstPad *add_pad(GstElement *element, const char *name);

#endif

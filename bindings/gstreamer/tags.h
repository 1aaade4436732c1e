/* A stream's tags, cover and chapters in GStreamer's terms. */
#ifndef GSTREAMER_TAGS_H
#define GSTREAMER_TAGS_H

#include "bindings/gstreamer/plugin.h"

/* Both are for a reader at its stream's first frame. The second returns NULL without chapters. */
GstTagList *read_tags(const SpeechcodecReader *reader);
GstToc *read_chapters(const SpeechcodecReader *reader, GstClockTime duration);

/* Either may be NULL. Returns how many tags and pictures did not fit. */
int write_tags(SpeechcodecWriter *writer, const GstTagList *tags, const GstToc *chapters);

#endif

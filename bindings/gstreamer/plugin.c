/* The GStreamer plugin: its type finder, and its two elements. */
#include "bindings/gstreamer/plugin.h"

#include <string.h>

enum { SERIAL_AT = 14, SERIAL_SIZE = 4, MAGIC_AT = 28, PAGE_START = 32, SEARCHED = 4096 };

/* Only names the built-in models, and so loads no weights. */
static SpeechcodecModel *models;

/* A page's serial number is the start of its model's id, so a stream without its header is found.
 */
static void find_type(GstTypeFind *find, void *unused)
{
    (void)unused;
    const uint8_t *page;
    for (int at = 0; at < SEARCHED && (page = gst_type_find_peek(find, at, PAGE_START)); at++) {
        if (memcmp(page, "OggS", 4) != 0)
            continue;
        if (memcmp(page + MAGIC_AT, "SPCH", 4) == 0 ||
            speechcodec_model_find(models, page + SERIAL_AT, SERIAL_SIZE))
            gst_type_find_suggest_empty_simple(find, GST_TYPE_FIND_MAXIMUM, MEDIA_TYPE);
        return;
    }
}

static void add_pad_template(GstElementClass *element, const char *name, GstPadDirection direction,
                             const char *description, GstPadPresence presence)
{
    g_autoptr(GstCaps) caps = gst_caps_from_string(description);
    gst_element_class_add_pad_template(element,
                                       gst_pad_template_new(name, direction, presence, caps));
}

void add_pad_templates(GstElementClass *element, const char *sink_caps, const char *source_caps,
                       GstPadPresence source_presence)
{
    add_pad_template(element, "sink", GST_PAD_SINK, sink_caps, GST_PAD_ALWAYS);
    add_pad_template(element, "src", GST_PAD_SRC, source_caps, source_presence);
}

GstPad *add_pad(GstElement *element, const char *name)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
    gst_element_add_pad(element, pad);
    return pad;
}

/* The finder outranks Ogg's, which claims every Ogg stream. */
static gboolean start(GstPlugin *plugin)
{
    g_autoptr(GstCaps) caps = gst_caps_new_empty_simple(MEDIA_TYPE);
    return speechcodec_model_open(&models, NULL, 0, NULL, 0) == 0 &&
           gst_type_find_register(plugin, MEDIA_TYPE, GST_RANK_PRIMARY + 1, find_type, "spch", caps,
                                  NULL, NULL) &&
           gst_element_register(plugin, "speechcodecdec", GST_RANK_PRIMARY,
                                speechcodec_dec_get_type()) &&
           gst_element_register(plugin, "speechcodecenc", GST_RANK_PRIMARY,
                                speechcodec_enc_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, speechcodec,
                  "Plays and writes .spch streams", start, PACKAGE_VERSION, "MIT/X11", PACKAGE_NAME,
                  PACKAGE_NAME)

/* speechcodecenc: a SpeechcodecRecorder and a SpeechcodecWriter. New caps begin a joined stream. */
#include "bindings/gstreamer/tags.h"
#include "src/formats/coded/opus_hooks.h"

enum { MODEL = 1, CODEBOOKS, DENOISE, KEEP_MUSIC, MONO, PROPERTIES };

typedef struct {
    GstElement element;
    GstPad *source;
    GValue properties[PROPERTIES];
    SpeechcodecModel *model;
    SpeechcodecWriter *writer;
    SpeechcodecRecorder *recorder; /* NULL between streams */
    OpusEncoder *opus;
    GstAudioInfo format;
    GstTagList *tags; /* from upstream */
    int64_t length;
    GstFlowReturn flow; /* of the latest page */
} SpeechcodecEnc;

typedef GstElementClass SpeechcodecEncClass;

G_DEFINE_TYPE_WITH_CODE(SpeechcodecEnc, speechcodec_enc, GST_TYPE_ELEMENT,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_TAG_SETTER, NULL)
                            G_IMPLEMENT_INTERFACE(GST_TYPE_TOC_SETTER, NULL))

static int push_page(void *context, const void *bytes, size_t size)
{
    SpeechcodecEnc *self = context;
    self->flow = gst_pad_push(self->source, gst_buffer_new_memdup(bytes, size));
    return self->flow == GST_FLOW_OK ? 0 : SPEECHCODEC_IO_ERROR;
}

static int write_frame(void *context, const SpeechcodecFrame *frame,
                       const SpeechcodecExtras *extras)
{
    SpeechcodecWriter *writer = ((SpeechcodecEnc *)context)->writer;
    const int result = speechcodec_writer_add_extras(writer, extras);
    return result < 0 ? result : speechcodec_write(writer, frame, 1);
}

static int encode_opus(void *context, const SpeechcodecOpusJob *job, uint8_t *packet)
{
    return encode_kept_opus(&((SpeechcodecEnc *)context)->opus, job, packet);
}

static bool is_set(const SpeechcodecEnc *self, int property)
{
    return g_value_get_boolean(&self->properties[property]);
}

static void add_tags(SpeechcodecEnc *self)
{
    GstTagSetter *setter = GST_TAG_SETTER(self);
    g_autoptr(GstTagList) tags = gst_tag_list_merge(gst_tag_setter_get_tag_list(setter), self->tags,
                                                    gst_tag_setter_get_tag_merge_mode(setter));
    g_autoptr(GstToc) chapters = gst_toc_setter_get_toc(GST_TOC_SETTER(self));
    const int refused = write_tags(self->writer, tags, chapters);
    if (refused > 0)
        GST_ELEMENT_WARNING(self, STREAM, ENCODE, ("%d tags or pictures do not fit", refused),
                            (NULL));
}

static int begin_stream(SpeechcodecEnc *self)
{
    const SpeechcodecStream stream = {.rate = self->format.rate,
                                      .channels = self->format.channels,
                                      .codebooks = g_value_get_int(&self->properties[CODEBOOKS])};
    const SpeechcodecSink sink = {.frame = write_frame,
                                  .opus = is_set(self, KEEP_MUSIC) ? encode_opus : NULL,
                                  .context = self};
    const unsigned flags = (is_set(self, DENOISE) ? SPEECHCODEC_DENOISE : 0) |
                           (is_set(self, MONO) ? SPEECHCODEC_MIX : 0);
    const int result = speechcodec_writer_begin(self->writer, &stream);
    if (result < 0)
        return result;
    add_tags(self);
    self->length = 0;
    return speechcodec_recorder_create(&self->recorder, self->model, &sink, stream.rate,
                                       stream.channels, flags);
}

static int end_stream(SpeechcodecEnc *self)
{
    if (!self->recorder)
        return 0;
    const int result = speechcodec_record_finish(self->recorder);
    g_clear_pointer(&self->recorder, speechcodec_recorder_destroy);
    return result < 0 ? result : speechcodec_writer_end(self->writer, self->length);
}

static GstFlowReturn flow_of(SpeechcodecEnc *self, int result)
{
    if (result >= 0 || self->flow != GST_FLOW_OK)
        return self->flow;
    GST_ELEMENT_ERROR(self, STREAM, ENCODE, ("%s", speechcodec_strerror(result)), (NULL));
    return GST_FLOW_ERROR;
}

static GstFlowReturn take_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    (void)pad;
    SpeechcodecEnc *self = (SpeechcodecEnc *)parent;
    GstMapInfo map;
    int result = self->recorder ? 0 : begin_stream(self);
    if (result == 0 && gst_buffer_map(buffer, &map, GST_MAP_READ)) {
        const size_t count = map.size / self->format.bpf;
        result = speechcodec_record(self->recorder, (const float *)map.data, count);
        self->length += (int64_t)count;
        gst_buffer_unmap(buffer, &map);
    }
    gst_buffer_unref(buffer);
    return flow_of(self, result);
}

static bool take_caps(SpeechcodecEnc *self, GstEvent *event)
{
    GstCaps *caps;
    GstSegment bytes;
    gst_event_parse_caps(event, &caps);
    if (!gst_pad_has_current_caps(self->source)) {
        g_autoptr(GstCaps) own = gst_pad_get_pad_template_caps(self->source);
        gst_pad_set_caps(self->source, own);
        gst_segment_init(&bytes, GST_FORMAT_BYTES);
        gst_pad_push_event(self->source, gst_event_new_segment(&bytes));
    }
    return flow_of(self, end_stream(self)) == GST_FLOW_OK &&
           gst_audio_info_from_caps(&self->format, caps);
}

static void take_tags(SpeechcodecEnc *self, GstEvent *event)
{
    GstTagList *tags;
    g_autoptr(GstToc) chapters = gst_toc_setter_get_toc(GST_TOC_SETTER(self));
    if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) {
        gst_event_parse_tag(event, &tags);
        gst_tag_list_insert(self->tags, tags, GST_TAG_MERGE_REPLACE);
    } else if (!chapters) {
        gst_event_parse_toc(event, &chapters, NULL);
        gst_toc_setter_set_toc(GST_TOC_SETTER(self), chapters);
    }
}

static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *given)
{
    SpeechcodecEnc *self = (SpeechcodecEnc *)parent;
    g_autoptr(GstEvent) event = given;
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
        return take_caps(self, event);
    case GST_EVENT_TAG:
    case GST_EVENT_TOC:
        take_tags(self, event);
        return true;
    case GST_EVENT_SEGMENT:
    case GST_EVENT_FLUSH_START:
    case GST_EVENT_FLUSH_STOP:
        return true; /* what has been written stays */
    case GST_EVENT_EOS:
        flow_of(self, end_stream(self));
        break;
    default:
        break;
    }
    return gst_pad_event_default(pad, parent, gst_event_ref(event));
}

static void release(SpeechcodecEnc *self)
{
    g_clear_pointer(&self->recorder, speechcodec_recorder_destroy);
    g_clear_pointer(&self->writer, speechcodec_writer_destroy);
    g_clear_pointer(&self->model, speechcodec_model_close);
    g_clear_pointer(&self->opus, opus_encoder_destroy);
    gst_clear_tag_list(&self->tags);
}

static bool prepare(SpeechcodecEnc *self)
{
    const char *name = g_value_get_string(&self->properties[MODEL]);
    char message[256] = "out of memory";
    release(self);
    self->tags = gst_tag_list_new_empty();
    self->flow = GST_FLOW_OK;
    if (speechcodec_model_open(&self->model, name, 0, message, sizeof message) == 0) {
        const int fewest = speechcodec_model_get(self->model, SPEECHCODEC_FEWEST_CODEBOOKS);
        if (g_value_get_int(&self->properties[CODEBOOKS]) < fewest)
            g_snprintf(message, sizeof message, "it needs at least %d codebooks", fewest);
        else if (speechcodec_writer_create(&self->writer, self->model, push_page, self) == 0)
            return true;
    }
    GST_ELEMENT_ERROR(self, LIBRARY, SETTINGS, ("%s: %s", name, message), (NULL));
    return false;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !prepare((SpeechcodecEnc *)element))
        return GST_STATE_CHANGE_FAILURE;
    return GST_ELEMENT_CLASS(speechcodec_enc_parent_class)->change_state(element, change);
}

static void set_property(GObject *object, unsigned id, const GValue *value, GParamSpec *spec)
{
    GValue *own = &((SpeechcodecEnc *)object)->properties[id];
    g_value_unset(own);
    g_value_copy(value, g_value_init(own, spec->value_type));
}

static void get_property(GObject *object, unsigned id, GValue *value, GParamSpec *spec)
{
    (void)spec;
    g_value_copy(&((SpeechcodecEnc *)object)->properties[id], value);
}

static void finalize(GObject *object)
{
    release((SpeechcodecEnc *)object);
    g_value_unset(&((SpeechcodecEnc *)object)->properties[MODEL]);
    G_OBJECT_CLASS(speechcodec_enc_parent_class)->finalize(object);
}

static void speechcodec_enc_init(SpeechcodecEnc *self)
{
    GstPad *sink = add_pad(&self->element, "sink");
    gst_pad_set_chain_function(sink, take_buffer);
    gst_pad_set_event_function(sink, take_event);
    self->source = add_pad(&self->element, "src");
}

static void speechcodec_enc_class_init(SpeechcodecEncClass *element)
{
    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_CONSTRUCT | GST_PARAM_MUTABLE_READY;
    GParamSpec *specs[PROPERTIES] = {
        [MODEL] = g_param_spec_string("model", "Model", "A built-in model's name, or a folder",
                                      "builtin-2", flags),
        [CODEBOOKS] = g_param_spec_int("codebooks", "Codebooks", "Each takes about 100 bit/s", 1,
                                       SPEECHCODEC_MAX_CODEBOOKS, SPEECHCODEC_MAX_CODEBOOKS, flags),
        [DENOISE] = g_param_spec_boolean("denoise", "Denoise", "Leave the noise out", false, flags),
        [KEEP_MUSIC] = g_param_spec_boolean(
            "keep-music", "Keep music", "Store music and overlapping voices as Opus", true, flags),
        [MONO] = g_param_spec_boolean("mono", "Mono", "Mix the channels", false, flags)};
    GObjectClass *object = G_OBJECT_CLASS(element);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    g_object_class_install_properties(object, PROPERTIES, specs);
    element->change_state = change_state;
    add_pad_templates(element, RAW_CAPS, MEDIA_TYPE, GST_PAD_ALWAYS);
    gst_element_class_set_static_metadata(element, "speechcodec encoder", "Codec/Encoder/Audio",
                                          "Writes .spch streams", "The speechd authors");
}

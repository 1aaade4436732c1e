/*
 * speechcodecdec: a SpeechcodecPlayer on a thread of its own. Each seek makes a new player, which
 * steps over the pages from the start, so a source needs only to rewind.
 */
#include "bindings/gstreamer/inlet.h"
#include "bindings/gstreamer/tags.h"
#include "src/formats/coded/opus_hooks.h"

enum { BUFFERS_PER_SECOND = 10, LONGEST_PLUGGING_MS = 2000 };

typedef struct {
    GstElement element;
    Inlet inlet;
    GstPad
        *source; /* added once the format is known, as in a demuxer, so that it is linked in time */
    SpeechcodecModel *model;
    SpeechcodecPlayer *player; /* NULL until the segment has begun */
    OpusDecoder *opus;
    GstAudioInfo format;
    bool described;
    int64_t next; /* sample */
    /* Under the object's lock. */
    GstSegment wanted;
    uint32_t wanted_number;
    GstClockTime duration;
    /* The thread's own copies. */
    GstSegment segment;
    uint32_t number;
} SpeechcodecDec;

typedef GstElementClass SpeechcodecDecClass;

G_DEFINE_TYPE(SpeechcodecDec, speechcodec_dec, GST_TYPE_ELEMENT)

static SpeechcodecDec *owner_of(void *inlet)
{
    return (SpeechcodecDec *)GST_PAD_PARENT(((Inlet *)inlet)->pad);
}

static void warn(void *inlet, const char *message)
{
    GST_ELEMENT_WARNING(owner_of(inlet), STREAM, DECODE, ("%s", message), (NULL));
}

static SpeechcodecSource source_of(Inlet *inlet)
{
    int64_t size = 0;
    gst_pad_peer_query_duration(inlet->pad, GST_FORMAT_BYTES, &size);
    inlet->position = 0;
    return (SpeechcodecSource){inlet_read, inlet->pulls ? inlet_seek : NULL, warn, inlet,
                               MAX(size, 0)};
}

static void measure(SpeechcodecDec *self)
{
    SpeechcodecSource source = source_of(&self->inlet);
    SpeechcodecReader *reader;
    source.warn = NULL;
    if (speechcodec_reader_create(&reader, self->model, &source) < 0)
        return;
    speechcodec_reader_follow_models(reader, NULL, NULL);
    const double seconds = speechcodec_reader_seek(reader, G_MAXDOUBLE);
    speechcodec_reader_destroy(reader);
    GST_OBJECT_LOCK(self);
    self->duration = seconds < 0 ? GST_CLOCK_TIME_NONE : (GstClockTime)(seconds * GST_SECOND + 0.5);
    GST_OBJECT_UNLOCK(self);
}

static void push_numbered(SpeechcodecDec *self, GstEvent *event)
{
    gst_event_set_seqnum(event, self->number);
    gst_pad_push_event(self->source, event);
}

static void announce_format(SpeechcodecDec *self)
{
    g_autofree char *id = gst_pad_create_stream_id(self->source, &self->element, NULL);
    GstEvent *start = gst_event_new_stream_start(id);
    gst_event_set_group_id(start, gst_util_group_id_next());
    gst_pad_push_event(self->source, start);
    gst_audio_info_set_format(&self->format, GST_AUDIO_FORMAT_F32,
                              speechcodec_player_get(self->player, SPEECHCODEC_RATE),
                              speechcodec_player_get(self->player, SPEECHCODEC_CHANNELS), NULL);
    g_autoptr(GstCaps) caps = gst_audio_info_to_caps(&self->format);
    /* A stream does not say where its channels stand, and unplaced ones cannot be mixed down. */
    if (self->format.channels > 2)
        gst_caps_set_simple(caps, "channel-mask", GST_TYPE_BITMASK,
                            gst_audio_channel_get_fallback_mask(self->format.channels), NULL);
    gst_pad_set_caps(self->source, caps);
    if (!GST_PAD_PARENT(self->source) && gst_element_add_pad(&self->element, self->source))
        gst_element_no_more_pads(&self->element);
}

static void announce_tags(SpeechcodecDec *self)
{
    const SpeechcodecReader *reader = speechcodec_player_reader(self->player);
    GstTagList *tags = read_tags(reader);
    gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_AUDIO_CODEC,
                     speechcodec_model_name(speechcodec_reader_model(reader)), NULL);
    gst_pad_push_event(self->source, gst_event_new_tag(tags));
    g_autoptr(GstToc) chapters = read_chapters(reader, self->duration);
    if (chapters)
        gst_pad_push_event(self->source, gst_event_new_toc(chapters, false));
}

static GstFlowReturn fail(SpeechcodecDec *self)
{
    const GstFlowReturn flow = inlet_flow(&self->inlet);
    if (flow != GST_FLOW_OK)
        return flow;
    GST_ELEMENT_ERROR(self, STREAM, DECODE, ("%s", speechcodec_player_error(self->player)), (NULL));
    return GST_FLOW_CUSTOM_ERROR;
}

/* decodebin locks our state while it plugs us in, and until then discards our errors. */
static void wait_until_plugged(SpeechcodecDec *self)
{
    for (int ms = 0; ms < LONGEST_PLUGGING_MS && gst_element_is_locked_state(&self->element); ms++)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

static GstFlowReturn begin_segment(SpeechcodecDec *self)
{
    GST_OBJECT_LOCK(self);
    self->segment = self->wanted;
    self->number = self->wanted_number;
    GST_OBJECT_UNLOCK(self);
    if (self->inlet.pulls && !self->described) {
        wait_until_plugged(self);
        measure(self);
    }
    const SpeechcodecSource source = source_of(&self->inlet);
    const int rate = self->described ? self->format.rate : 0;
    if (speechcodec_player_create(&self->player, self->model, &source, rate,
                                  self->described ? self->format.channels : 0, 0) < 0)
        return GST_FLOW_ERROR;
    speechcodec_player_set_opus(self->player, decode_kept_opus, &self->opus);
    if (speechcodec_player_seek(self->player, (double)self->segment.start / GST_SECOND) < 0)
        return fail(self);
    if (!self->described)
        announce_format(self);
    self->segment.duration = self->duration;
    push_numbered(self, gst_event_new_segment(&self->segment));
    if (!self->described)
        announce_tags(self);
    self->described = true;
    self->next = GST_CLOCK_TIME_TO_FRAMES(self->segment.start, self->format.rate);
    return GST_FLOW_OK;
}

static GstFlowReturn push_audio(SpeechcodecDec *self)
{
    const int rate = self->format.rate;
    int64_t wanted = rate / BUFFERS_PER_SECOND;
    if (GST_CLOCK_TIME_IS_VALID(self->segment.stop))
        wanted = CLAMP((int64_t)GST_CLOCK_TIME_TO_FRAMES(self->segment.stop, rate) - self->next, 0,
                       wanted);
    g_autofree float *samples = g_malloc(wanted * self->format.bpf + 1);
    const int count = speechcodec_player_read_float(self->player, samples, wanted);
    if (count <= 0)
        return count < 0 ? fail(self) : GST_FLOW_EOS;
    GstBuffer *buffer =
        gst_buffer_new_wrapped(g_steal_pointer(&samples), (size_t)count * self->format.bpf);
    GST_BUFFER_OFFSET(buffer) = self->next;
    GST_BUFFER_PTS(buffer) = GST_FRAMES_TO_CLOCK_TIME(self->next, rate);
    GST_BUFFER_OFFSET_END(buffer) = self->next += count;
    GST_BUFFER_DURATION(buffer) = GST_FRAMES_TO_CLOCK_TIME(self->next, rate) - buffer->pts;
    return gst_pad_push(self->source, buffer);
}

static void end_segment(SpeechcodecDec *self, GstFlowReturn flow)
{
    if (flow == GST_FLOW_FLUSHING)
        return;
    if (flow != GST_FLOW_EOS && flow != GST_FLOW_CUSTOM_ERROR)
        GST_ELEMENT_FLOW_ERROR(self, flow);
    if (flow != GST_FLOW_EOS || !(self->segment.flags & GST_SEGMENT_FLAG_SEGMENT)) {
        push_numbered(self, gst_event_new_eos());
        return;
    }
    const int64_t end = (int64_t)GST_FRAMES_TO_CLOCK_TIME(self->next, self->format.rate);
    gst_element_post_message(&self->element,
                             gst_message_new_segment_done(GST_OBJECT(self), GST_FORMAT_TIME, end));
    push_numbered(self, gst_event_new_segment_done(GST_FORMAT_TIME, end));
}

static void step(void *context)
{
    SpeechcodecDec *self = context;
    const GstFlowReturn flow = self->player ? push_audio(self) : begin_segment(self);
    if (flow == GST_FLOW_OK)
        return;
    gst_pad_pause_task(self->source);
    inlet_set_flow(&self->inlet, flow == GST_FLOW_FLUSHING ? flow : GST_FLOW_EOS);
    end_segment(self, flow);
}

static bool start_playing(SpeechcodecDec *self)
{
    g_clear_pointer(&self->player, speechcodec_player_destroy);
    inlet_set_flow(&self->inlet, GST_FLOW_OK);
    return gst_pad_start_task(self->source, step, self, NULL);
}

static void pause_playing(SpeechcodecDec *self)
{
    inlet_set_flow(&self->inlet, GST_FLOW_FLUSHING);
    gst_pad_pause_task(self->source);
}

static void restart_pulling(SpeechcodecDec *self, bool flush, uint32_t number)
{
    GstEvent *events[] = {gst_event_new_flush_start(), gst_event_new_flush_stop(true)};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        gst_event_set_seqnum(events[i], number);
        if (flush)
            gst_pad_push_event(self->source, gst_event_ref(events[i]));
        gst_event_unref(events[i]);
        pause_playing(self);
    }
    start_playing(self);
}

/* Where upstream pushes, it is rewound, and its flush restarts the player. */
static bool seek(SpeechcodecDec *self, GstEvent *event)
{
    double rate;
    GstFormat format;
    GstSeekFlags flags;
    GstSeekType start_type, stop_type;
    int64_t start, stop;
    gst_event_parse_seek(event, &rate, &format, &flags, &start_type, &start, &stop_type, &stop);
    const uint32_t number = gst_event_get_seqnum(event);
    const bool flush = flags & GST_SEEK_FLAG_FLUSH;
    if (format != GST_FORMAT_TIME || rate <= 0 || !(flush || self->inlet.pulls) ||
        flags & GST_SEEK_FLAG_INSTANT_RATE_CHANGE)
        return false;
    GST_OBJECT_LOCK(self);
    self->wanted.duration = self->duration;
    self->wanted.position = MIN(self->wanted.stop, self->duration);
    const bool valid = gst_segment_do_seek(&self->wanted, rate, format, flags, start_type, start,
                                           stop_type, stop, NULL);
    self->wanted_number = number;
    GST_OBJECT_UNLOCK(self);
    if (valid && self->inlet.pulls)
        restart_pulling(self, flush, number);
    if (!valid || self->inlet.pulls)
        return valid;
    GstEvent *rewind = gst_event_new_seek(1, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH,
                                          GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, -1);
    gst_event_set_seqnum(rewind, number);
    return gst_pad_push_event(self->inlet.pad, rewind);
}

static gboolean take_source_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK)
        return gst_pad_event_default(pad, parent, event);
    const bool done = seek((SpeechcodecDec *)parent, event);
    gst_event_unref(event);
    return done;
}

static gboolean can_rewind(SpeechcodecDec *self)
{
    g_autoptr(GstQuery) query = gst_query_new_seeking(GST_FORMAT_BYTES);
    gboolean seekable = self->inlet.pulls;
    if (!seekable && gst_pad_peer_query(self->inlet.pad, query))
        gst_query_parse_seeking(query, NULL, &seekable, NULL, NULL);
    return seekable;
}

static gboolean answer(GstPad *pad, GstObject *parent, GstQuery *query)
{
    SpeechcodecDec *self = (SpeechcodecDec *)parent;
    GstFormat format = GST_FORMAT_UNDEFINED;
    if (GST_QUERY_TYPE(query) == GST_QUERY_DURATION)
        gst_query_parse_duration(query, &format, NULL);
    else if (GST_QUERY_TYPE(query) == GST_QUERY_SEEKING)
        gst_query_parse_seeking(query, &format, NULL, NULL, NULL);
    if (format != GST_FORMAT_TIME)
        return gst_pad_query_default(pad, parent, query);
    GST_OBJECT_LOCK(self);
    const int64_t duration = (int64_t)self->duration;
    GST_OBJECT_UNLOCK(self);
    if (GST_QUERY_TYPE(query) == GST_QUERY_SEEKING)
        gst_query_set_seeking(query, format, can_rewind(self), 0, duration);
    else
        gst_query_set_duration(query, format, duration);
    return true;
}

static gboolean take_sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    SpeechcodecDec *self = (SpeechcodecDec *)parent;
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
        gst_pad_event_default(pad, parent, event);
    else
        gst_event_unref(event);
    if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
        pause_playing(self);
    if (type == GST_EVENT_EOS)
        inlet_end(&self->inlet);
    return type != GST_EVENT_FLUSH_STOP || start_playing(self);
}

static GstFlowReturn take_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    (void)pad;
    return inlet_push(&((SpeechcodecDec *)parent)->inlet, buffer);
}

static gboolean choose_mode(GstPad *pad, GstObject *parent)
{
    (void)parent;
    g_autoptr(GstQuery) query = gst_query_new_scheduling();
    const bool pulls = gst_pad_peer_query(pad, query) &&
                       gst_query_has_scheduling_mode_with_flags(query, GST_PAD_MODE_PULL,
                                                                GST_SCHEDULING_FLAG_SEEKABLE);
    return gst_pad_activate_mode(pad, pulls ? GST_PAD_MODE_PULL : GST_PAD_MODE_PUSH, true);
}

static gboolean switch_mode(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    (void)pad;
    SpeechcodecDec *self = (SpeechcodecDec *)parent;
    if (!active)
        return gst_pad_stop_task(self->source);
    self->inlet.pulls = mode == GST_PAD_MODE_PULL;
    self->described = false;
    self->duration = GST_CLOCK_TIME_NONE;
    self->wanted_number = gst_util_seqnum_next();
    gst_segment_init(&self->wanted, GST_FORMAT_TIME);
    return self->model && gst_pad_set_active(self->source, true) && start_playing(self);
}

/* Both threads may be waiting at the inlet, with the locks that stopping the pads needs. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    SpeechcodecDec *self = (SpeechcodecDec *)element;
    const bool stops = change == GST_STATE_CHANGE_PAUSED_TO_READY;
    if (stops)
        inlet_set_flow(&self->inlet, GST_FLOW_FLUSHING);
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(speechcodec_dec_parent_class)->change_state(element, change);
    if (stops && gst_pad_set_active(self->source, false) && GST_PAD_PARENT(self->source))
        gst_element_remove_pad(element, self->source);
    return result;
}

static void finalize(GObject *object)
{
    SpeechcodecDec *self = (SpeechcodecDec *)object;
    speechcodec_player_destroy(self->player);
    speechcodec_model_close(self->model);
    opus_decoder_destroy(self->opus);
    gst_object_unref(self->source);
    g_mutex_clear(&self->inlet.lock);
    g_cond_clear(&self->inlet.changed);
    G_OBJECT_CLASS(speechcodec_dec_parent_class)->finalize(object);
}

static void speechcodec_dec_init(SpeechcodecDec *self)
{
    GstPad *sink = self->inlet.pad = add_pad(&self->element, "sink");
    g_mutex_init(&self->inlet.lock);
    g_cond_init(&self->inlet.changed);
    gst_pad_set_activate_function(sink, choose_mode);
    gst_pad_set_activatemode_function(sink, switch_mode);
    gst_pad_set_chain_function(sink, take_buffer);
    gst_pad_set_event_function(sink, take_sink_event);
    self->source = gst_object_ref_sink(
        gst_pad_new_from_template(gst_element_get_pad_template(&self->element, "src"), "src"));
    gst_pad_use_fixed_caps(self->source);
    gst_pad_set_event_function(self->source, take_source_event);
    gst_pad_set_query_function(self->source, answer);
    speechcodec_model_open(&self->model, NULL, 0, NULL, 0);
}

static void speechcodec_dec_class_init(SpeechcodecDecClass *element)
{
    G_OBJECT_CLASS(element)->finalize = finalize;
    element->change_state = change_state;
    add_pad_templates(element, MEDIA_TYPE, RAW_CAPS, GST_PAD_SOMETIMES);
    gst_element_class_set_static_metadata(element, "speechcodec decoder", "Codec/Decoder/Audio",
                                          "Plays .spch streams", "The speechd authors");
}

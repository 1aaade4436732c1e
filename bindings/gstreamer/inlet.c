#include "bindings/gstreamer/inlet.h"

#define LOCK(inlet)                                                                                \
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(inlet)->lock)

void inlet_set_flow(Inlet *inlet, GstFlowReturn flow)
{
    LOCK(inlet);
    gst_clear_buffer(&inlet->buffer);
    inlet->flow = flow;
    inlet->ended = false;
    g_cond_broadcast(&inlet->changed);
}

GstFlowReturn inlet_flow(Inlet *inlet)
{
    LOCK(inlet);
    return inlet->flow;
}

GstFlowReturn inlet_push(Inlet *inlet, GstBuffer *buffer)
{
    LOCK(inlet);
    while (inlet->buffer && inlet->flow == GST_FLOW_OK)
        g_cond_wait(&inlet->changed, &inlet->lock);
    if (inlet->flow == GST_FLOW_OK && gst_buffer_get_size(buffer) > 0) {
        inlet->buffer = gst_buffer_ref(buffer);
        inlet->used = 0;
    }
    gst_buffer_unref(buffer);
    g_cond_broadcast(&inlet->changed);
    return inlet->flow;
}

void inlet_end(Inlet *inlet)
{
    LOCK(inlet);
    inlet->ended = true;
    g_cond_broadcast(&inlet->changed);
}

static ptrdiff_t take(Inlet *inlet, void *bytes, size_t size)
{
    LOCK(inlet);
    while (!inlet->buffer && !inlet->ended && inlet->flow == GST_FLOW_OK)
        g_cond_wait(&inlet->changed, &inlet->lock);
    if (!inlet->buffer)
        return inlet->flow == GST_FLOW_OK ? 0 : -1;
    size = gst_buffer_extract(inlet->buffer, inlet->used, bytes, size);
    if ((inlet->used += size) == gst_buffer_get_size(inlet->buffer))
        gst_clear_buffer(&inlet->buffer);
    g_cond_broadcast(&inlet->changed);
    return (ptrdiff_t)size;
}

static ptrdiff_t pull(Inlet *inlet, void *bytes, size_t size)
{
    g_autoptr(GstBuffer) buffer = NULL;
    const GstFlowReturn flow = gst_pad_pull_range(inlet->pad, inlet->position, size, &buffer);
    if (flow == GST_FLOW_EOS)
        return 0;
    if (flow != GST_FLOW_OK) {
        inlet_set_flow(inlet, flow);
        return -1;
    }
    size = gst_buffer_extract(buffer, 0, bytes, size);
    inlet->position += (int64_t)size;
    return (ptrdiff_t)size;
}

ptrdiff_t inlet_read(void *inlet, void *bytes, size_t size)
{
    return (((Inlet *)inlet)->pulls ? pull : take)(inlet, bytes, size);
}

int inlet_seek(void *inlet, int64_t offset)
{
    ((Inlet *)inlet)->position = offset;
    return 0;
}

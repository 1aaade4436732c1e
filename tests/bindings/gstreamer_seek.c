/* Usage: gstreamer_seek PIPELINE START STOP. Prints the duration, and plays that part of it. */
#include <gst/gst.h>

int main(int count, char **arguments)
{
    gst_init(NULL, NULL);
    g_assert_true(count == 4);
    g_autoptr(GstElement) pipeline = gst_parse_launch(arguments[1], NULL);
    const int64_t start = (int64_t)(g_ascii_strtod(arguments[2], NULL) * GST_SECOND),
                  stop = (int64_t)(g_ascii_strtod(arguments[3], NULL) * GST_SECOND);
    int64_t duration = -1;
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    /* The first seek goes further, so that the second is backwards. */
    for (int64_t from = stop; from >= start; from -= stop - start) {
        g_assert_true(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE));
        gst_element_query_duration(pipeline, GST_FORMAT_TIME, &duration);
        g_assert_true(gst_element_seek(pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                       GST_SEEK_TYPE_SET, from, GST_SEEK_TYPE_SET,
                                       from + stop - start));
    }
    g_print("%.3f\n", (double)duration / GST_SECOND);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return GST_MESSAGE_TYPE(end) != GST_MESSAGE_EOS;
}

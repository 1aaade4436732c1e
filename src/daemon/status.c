#include "src/daemon/status.h"

#include <math.h>

#include "src/base/json.h"
#include "src/formats/coded/frame_sink.h"
#include "src/servers/control/server.h"

static json_t *rounded(double value, double step)
{
    return step < 1 ? json_real(round(value / step) * step) : json_integer(llround(value));
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_text(text) : json_null();
}

static json_t *describe_device(const Endpoint *end, const char *wanted, const LevelMeter *level)
{
    return json_pack("{s:o, s:i, s:i, s:o}", "device", json_text(end ? end->name : wanted), "rate",
                     end ? end->rate : 0, "channels", end ? end->channels : 0, "level_db",
                     rounded(level->decibels, 0.1));
}

static json_t *describe_audio(const CodecLoop *loop, const DeviceStatus *devices)
{
    const AudioSettings *settings = &loop->settings.audio;
    const Endpoint *ends = devices->ends;
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:I}", "running", ends != NULL, "problem",
        text_or_null(devices->problem), "input",
        describe_device(ends ? &ends[CAPTURE] : NULL, settings->input, &loop->meters->input),
        "output",
        describe_device(ends ? &ends[PLAYBACK] : NULL, settings->output, &loop->meters->output),
        "restarts", (json_int_t)devices->restarts);
}

static json_t *describe_packets(const LinkCounts *counts)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "sent", (json_int_t)counts->sent, "received",
                     (json_int_t)counts->received, "lost", (json_int_t)counts->lost, "late",
                     (json_int_t)counts->late, "replayed", (json_int_t)counts->replayed, "rejected",
                     (json_int_t)counts->rejected);
}

static json_t *describe_link(const Link *link, const Meters *meters)
{
    if (!link)
        return json_null();
    return json_pack("{s:b, s:o, s:o, s:b, s:i, s:o, s:o, s:o, s:o}", "connected", link->connected,
                     "problem", text_or_null(link->problem.message), "peer",
                     text_or_null(address_text(&link->peer).text), "encrypted", link->route.keyed,
                     "peer_codebooks", link->peer_codebooks, "buffer_ms",
                     rounded(1000 * jitter_delay(&link->jitter), 1), "send_bit_rate",
                     rounded(meters->send_rate, 1), "receive_bit_rate",
                     rounded(meters->receive_rate, 1), "packets", describe_packets(&meters->link));
}

/* From a microphone like ours to our speaker, less any time on the network. */
static double total_delay(const CodecLoop *loop, const DeviceStatus *devices)
{
    const SpeechcodecModel *model = loop->model;
    const int held = speechcodec_model_get(model, SPEECHCODEC_ENCODER_LOOKAHEAD) +
                     speechcodec_model_get(model, SPEECHCODEC_DECODER_HOLDBACK);
    const double codec =
        frame_seconds(model) + (double)held / speechcodec_model_get(model, SPEECHCODEC_RATE);
    return (loop->encoding ? codec : 0) + devices->delay +
           (loop->link ? jitter_delay(&loop->link->jitter) : 0);
}

json_t *status_report(const CodecLoop *loop, bool muted, double uptime)
{
    static const char *const modes[] = {MODE_NAMES};
    const DeviceStatus devices = devices_status(loop->devices);
    const Meters *meters = loop->meters;
    const int codebooks = loop->settings.codec.codebooks;
    return json_pack("{s:s, s:s, s:o, s:o, s:i, s:o, s:b, s:o, s:o, s:o, s:I, s:I, s:o, s:o}",
                     "version", PACKAGE_VERSION, "mode", modes[loop->settings.mode], "uptime_s",
                     rounded(uptime, 1), "model", json_text(speechcodec_model_name(loop->model)),
                     "codebooks", codebooks, "bit_rate",
                     rounded(codebooks * SPEECHCODEC_CODE_BITS / frame_seconds(loop->model), 1),
                     "muted", muted, "speech", rounded(meters->speech, 0.01), "delay_ms",
                     rounded(1000 * total_delay(loop, &devices), 1), "load",
                     rounded(meters->load, 0.001), "dropouts", (json_int_t)devices.dropouts,
                     "lost_frames", (json_int_t)meters->concealed_frames, "audio",
                     describe_audio(loop, &devices), "link", describe_link(loop->link, meters));
}

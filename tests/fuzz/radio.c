/* Fuzzes what comes from a TNC, through both the station and the reader of the format kiss. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "dsp/bytes.h"
#include "src/base/descriptor.h"
#include "src/formats/coded/frame_sink.h"
#include "src/live/radio/station.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const CodedStream *stream;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_codes(const SpeechcodecModel *model, const uint16_t *codes, int codebooks)
{
    require(codebooks >= speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS) &&
            codebooks <= SPEECHCODEC_MAX_CODEBOOKS);
    for (int i = 0; i < codebooks; i++)
        require(codes[i] < 1024);
}

static int begin(FrameSink *sink, const CodedStream *begun)
{
    require(sink && !stream);
    stream = begun;
    return 0;
}

static int take_frame(FrameSink *sink, const SpeechcodecFrame *frame)
{
    require(sink && stream);
    check_codes(stream->model, frame->codes,
                frame->codebooks ? frame->codebooks : stream->codebooks);
    return 0;
}

static int end(FrameSink *sink)
{
    require(sink && stream);
    stream = NULL;
    return 0;
}

/* Without this, no mutation would get past the checksum. */
static Bytes mended(uint8_t *copy, Bytes data, const RadioChannel *channel)
{
    Callsign source = {""};
    const size_t start = ax25_read_header(&source, &(int){0}, data);
    if (data.size < start + RADIO_CHECKSUM_SIZE || data.bytes[data.size - 1] == 0xFF)
        return data;
    const size_t size = data.size - RADIO_CHECKSUM_SIZE;
    uLong sum = crc32_z(0, speechcodec_model_hash(channel->model), SPEECHCODEC_HASH_SIZE);
    sum = crc32_z(sum, (const uint8_t *)&source, sizeof source);
    put_le(mempcpy(copy, data.bytes, size), crc32_z(sum, data.bytes + start, size - start),
           RADIO_CHECKSUM_SIZE);
    return (Bytes){copy, data.size};
}

static void hear(Station *station, Bytes data)
{
    const uint8_t delay = data.bytes[data.size / 2];
    station->now += 0.01 * delay;
    station_receive(station, data);
    for (Playout playout;
         (playout = receiver_take(&station->receiver, station->now)).kind != PLAY_NOTHING;)
        if (playout.frame)
            check_codes(playout.model, playout.frame->codes, playout.frame->codebooks);
    for (const char *at = station->problem.latest.message; *at; at++)
        require(*at >= ' ' && *at <= '~');
}

static void read_file(int file, const SpeechcodecModel *model, const RadioSettings *radio)
{
    Error error = {0};
    FrameSink sink = {begin, take_frame, end, NULL, NULL};
    require(lseek(file, 0, SEEK_SET) == 0);
    Input *input = input_adopt(file, "input", &error);
    input->quiet = true;
    const CodeSource source = {.input = input, .model = model, .sink = &sink, .radio = radio};
    require((read_kiss(&source) < 0) == error_is_set(&error) && !stream);
    input_close(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SpeechcodecModel *model;
    static Settings settings;
    static Station station;
    settings_init(&settings);
    snprintf(settings.radio.tnc, SETTING_TEXT_SIZE, "./never-opened");
    require(model || speechcodec_model_open(&model, NULL, 0, NULL, 0) == 0);
    require(station_init(&station, &settings, model, &(Error){0}) == 0);
    station.channel.keyed = size % 8 == 0;
    const int file = open_spool(&(Error){0});
    KissReader kiss = {0};
    for (size_t i = 0; i < size; i++) {
        uint8_t copy[KISS_MAX_DATA], wrapped[KISS_MAX_FRAME];
        Bytes packet;
        if (!kiss_take(&kiss, data[i], &packet))
            continue;
        packet = mended(copy, packet, &station.channel);
        hear(&station, packet);
        require(write_all(file, wrapped, kiss_wrap(wrapped, packet, 0)) == 0);
    }
    json_t *status = station_status(&station);
    require(status && write_all(file, data, size) == 0);
    json_decref(status);
    station_release(&station);
    read_file(file, model, &settings.radio);
    return 0;
}

#include "src/formats/audio/ffmpeg_decoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "dsp/bytes.h"
#include "src/formats/tags/ffmetadata.h"

#define RAW_ADVICE "Bare samples need --raw, and bare frames --input-format packets"

/*
 * Only demuxers of self-contained files: none of these opens another file or an address. That
 * leaves out playlists (hls, dash, concat), and the headerless codecs that noise can pass for.
 */
static const char demuxers[] =
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,codec2,dsf,dss,dts,dv,eac3,flv,iff,ilbc,ircam,loas,"
    "matroska,mov,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,tak,truehd,tta,voc,"
    "w64,wav,wtv,wv";

enum { CHANNELS_AT = 22, RATE_AT = 24, FIRST_CHUNK_END = 36, CHUNK_HEADER = 8, FREE_RUNS = 50 };

/* Both return how many of the held bytes they used, or -1. */
static int take_header(FfmpegDecoder *decoder)
{
    const uint8_t *held = decoder->held, *data = memmem(held, decoder->held_size, "data", 4);
    if (!data || data < held + FIRST_CHUNK_END || data + CHUNK_HEADER > held + decoder->held_size)
        return decoder->held_size < FFMPEG_HELD
                   ? 0
                   : FAIL(decoder->reader->input->error, "ffmpeg wrote something other than audio");
    decoder->begun = true;
    return reader_begin(decoder->reader, decoder->kind, (int64_t)get_le(held + RATE_AT, 4),
                        (int64_t)get_le(held + CHANNELS_AT, 2)) < 0
               ? -1
               : (int)(data + CHUNK_HEADER - held);
}

static int take_samples(FfmpegDecoder *decoder)
{
    float samples[FFMPEG_HELD / sizeof(float)];
    const size_t channels = decoder->reader->format.channels,
                 frames = decoder->held_size / sizeof(float) / channels;
    pcm_decode(samples, decoder->held, frames * channels, PCM_F32);
    decoder->delivered |= frames > 0;
    return reader_deliver(decoder->reader, samples, frames) < 0
               ? -1
               : (int)(frames * channels * sizeof(float));
}

int ffmpeg_decoder_take(void *context, Bytes output)
{
    FfmpegDecoder *decoder = context;
    for (int used = 1; output.size > 0 || used > 0;) {
        const size_t room = FFMPEG_HELD - decoder->held_size,
                     size = output.size < room ? output.size : room;
        memcpy(decoder->held + decoder->held_size, output.bytes, size);
        decoder->held_size += size;
        output = (Bytes){output.bytes + size, output.size - size};
        if ((used = (decoder->begun ? take_samples : take_header)(decoder)) < 0)
            return -1;
        decoder->held_size -= used;
        memmove(decoder->held, decoder->held + used, decoder->held_size);
    }
    return 0;
}

/*
 * A run of its own, since ffmpeg lists chapters only as it ends. From a pipe it gets the bytes at
 * hand. What goes wrong here does so again in decoding, and is reported then.
 */
static void read_tags(Input *input, const char *protocols, const char *address, int file)
{
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-threads", "1", "-probesize", "32",
        "-protocol_whitelist", protocols, "-format_whitelist", demuxers, "-i", address,
        "-map_metadata", "0", "-bitexact", "-f", "ffmetadata", "pipe:1", NULL};
    /* clang-format on */
    Ffmetadata list = {.tags = input->tags};
    Error ignored = {0};
    Ffmpeg ffmpeg = {
        .take = ffmetadata_take, .context = &list, .stopper = input->stopper, .error = &ignored};
    if (ffmpeg_start(&ffmpeg, arguments, file, -1) == 0 &&
        (file >= 0 || ffmpeg_feed(&ffmpeg, input_peek(input, 0)) == 0))
        ffmpeg_finish(&ffmpeg);
    ffmpeg_close(&ffmpeg);
}

/* ffmpeg never sees the input's name, so nothing in that can be taken for an option or a protocol.
 */
static int start(FfmpegDecoder *decoder, const char *protocols, const char *address, int file)
{
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-threads", "1",
        "-protocol_whitelist", protocols, "-format_whitelist", demuxers, "-i", address,
        "-map", "0:a:0", "-map_metadata", "-1", "-map_chapters", "-1", "-bitexact",
        "-c:a", "pcm_f32le", "-f", "wav", "pipe:1", NULL};
    /* clang-format on */
    Input *input = decoder->reader->input;
    /*
     * Limits the number of runs: starting ffmpeg is slow, and a few bytes can look like a new file.
     */
    if (++decoder->reader->ffmpeg_runs > FREE_RUNS + decoder->reader->seconds / 2)
        return FAIL_FOR(FAULT_SIZE, input->error, "%s: joins more than %d very short files",
                        input->name, FREE_RUNS);
    if (input->tags && decoder->reader->ffmpeg_runs == 1 && strcmp(decoder->kind, "wav") != 0)
        read_tags(input, protocols, address, file);
    decoder->ffmpeg = (Ffmpeg){.take = ffmpeg_decoder_take,
                               .context = decoder,
                               .stopper = input->stopper,
                               .error = input->error};
    if (ffmpeg_start(&decoder->ffmpeg, arguments, file, -1) == 0)
        return 0;
    return decoder->name
               ? INPUT_FAIL(input, "reading %s needs %s", decoder->name, ffmpeg_need())
               : INPUT_FAIL(input,
                            "unknown format: not WAV, FLAC, Ogg, MP3, AIFF, AU, CAF, spch or npy. "
                            "Others need %s. " RAW_ADVICE,
                            ffmpeg_need());
}

int ffmpeg_decoder_start(FfmpegDecoder *decoder)
{
    return start(decoder, "pipe", "pipe:0", -1);
}

int ffmpeg_decoder_start_range(FfmpegDecoder *decoder, int64_t first, int64_t end)
{
    char address[128];
    snprintf(address, sizeof address, "subfile,,start,%" PRId64 ",end,%" PRId64 ",,:/dev/stdin",
             first, end);
    return start(decoder, "subfile,file", address, decoder->reader->input->descriptor);
}

static int fail_with_nothing(const FfmpegDecoder *decoder)
{
    Input *input = decoder->reader->input;
    const FfmpegReport *report = &decoder->ffmpeg.report;
    const char *name = decoder->name ? decoder->name : "audio";
    if (!report->opened && !decoder->name)
        return INPUT_FAIL(
            input,
            "unknown format: neither speechd nor ffmpeg finds a recording in it. " RAW_ADVICE);
    if (report->opened && report->audio_tracks == 0)
        return INPUT_FAIL(input, "has no audio track");
    if (decoder->ffmpeg.succeeded && !report->complaint[0])
        return INPUT_FAIL(input, "ffmpeg reads it as %s, but finds no samples", name);
    return INPUT_FAIL(input,
                      "cannot read it as %s: it is damaged, truncated or of a kind that ffmpeg "
                      "lacks; ffmpeg says: %s",
                      name, ffmpeg_complaint(&decoder->ffmpeg));
}

int ffmpeg_decoder_finish(FfmpegDecoder *decoder)
{
    AudioReader *reader = decoder->reader;
    Ffmpeg *ffmpeg = &decoder->ffmpeg;
    if (ffmpeg_finish(ffmpeg) < 0)
        return -1;
    const bool whole = ffmpeg->succeeded && !ffmpeg->report.complaint[0];
    if (!decoder->delivered)
        return fail_with_nothing(decoder);
    /* If ffmpeg logged no error, it was killed, and the file may well be intact. */
    if (!whole && !ffmpeg->report.complaint[0])
        return FAIL(ffmpeg->error, "%s: ffmpeg ended after %.2f s of it", reader->input->name,
                    reader->seconds);
    if (!whole)
        input_warn(reader->input, "damaged or truncated; kept %.2f s; ffmpeg says: %s",
                   reader->seconds, ffmpeg->report.complaint);
    if (ffmpeg->report.audio_tracks > 1)
        input_warn(reader->input, "has %d audio tracks; only the first is read",
                   ffmpeg->report.audio_tracks);
    return 0;
}

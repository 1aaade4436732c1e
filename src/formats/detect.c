#include "src/formats/detect.h"

#include <string.h>

#include "src/base/words.h"
#include "src/formats/coded/npy_header.h"

enum { MAGIC_SIZE = 12, ID3_HEADER = 10, SEARCH_SIZE = 1 << 16 };

/* libsndfile guesses for itself, by the first bytes, so only those may send a file to it. */
static const struct {
    size_t offset;
    const char *magic;
    int (*read)(AudioReader *reader);
    const char *foreign; /* the name of a format that is not read */
} signatures[] = {
    {0, "RIFX", read_with_sndfile, NULL},
    {0, "fLaC", read_flac, NULL},
    {8, "WAVE", read_wav, NULL},
    {0, "FORM", read_with_sndfile, NULL},
    {0, ".snd", read_with_sndfile, NULL},
    {0, "dns.", read_with_sndfile, NULL},
    {0, "caff", read_with_sndfile, NULL},
    {0, "riff\x2E\x91", read_with_sndfile, NULL},
    {0, "NIST_1A", read_with_sndfile, NULL},
    {0, "Creative Voi", read_with_sndfile, NULL},
    {4, "ftyp", NULL, "MP4 or M4A"},
    {0, "\x1A\x45\xDF\xA3", NULL, "WebM or Matroska"},
    {0, "\xFF\xF1", NULL, "AAC"},
    {0, "\xFF\xF9", NULL, "AAC"},
    {0, "#!AMR", NULL, "AMR"},
    {0, "\x30\x26\xB2\x75", NULL, "WMA"},
    {0, "wvpk", NULL, "WavPack"},
    {8, "AVI ", NULL, "AVI"},
};

static bool matches(Bytes held, size_t offset, const char *magic)
{
    return held.size >= offset + strlen(magic) &&
           memcmp(held.bytes + offset, magic, strlen(magic)) == 0;
}

/* Taggers put ID3 in front of any format. Returns whether there was a tag. */
static bool skip_tags(Input *input)
{
    bool tagged = false;
    for (Bytes held; (held = input_peek(input, ID3_HEADER)).size >= ID3_HEADER &&
                     matches(held, 0, "ID3") && held.bytes[3] <= 4;
         tagged = true) {
        int64_t size = 0;
        for (int i = 6; i < ID3_HEADER; i++)
            size = size << 7 | (held.bytes[i] & 0x7F);
        input_skip(input, size + (held.bytes[5] & 0x10 ? 2 * ID3_HEADER : ID3_HEADER));
    }
    return tagged;
}

/* The size of the MPEG layer II or III frame whose header is at `bytes`, or 0. */
static size_t mpeg_frame_size(const uint8_t *bytes)
{
    static const short kilobits[3][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
    };
    static const int rates[4] = {44100, 48000, 32000}, divisors[4] = {4, 0, 2, 1};
    const int divisor = divisors[bytes[1] >> 3 & 3], layer = 4 - (bytes[1] >> 1 & 3),
              rate = rates[bytes[2] >> 2 & 3];
    if (bytes[0] != 0xFF || bytes[1] < 0xE0 || !divisor || !rate || (layer != 2 && layer != 3))
        return 0;
    const int speed = kilobits[divisor > 1 ? 0 : 4 - layer][bytes[2] >> 4];
    return speed ? (layer == 3 && divisor > 1 ? 72000 : 144000) * speed / (rate / divisor) +
                       (bytes[2] >> 1 & 1)
                 : 0;
}

/* Raw samples can look like one frame, but hardly like a chain of them. */
static bool mpeg_frames_at(Input *input, size_t offset, int wanted)
{
    for (int found = 0; found < wanted; found++) {
        const Bytes held = input_peek(input, offset + 4);
        if (held.size < offset + 4)
            return found >= 2 && held.size == offset;
        const size_t size = mpeg_frame_size(held.bytes + offset);
        if (size == 0)
            return false;
        offset += size;
    }
    return true;
}

static int detect_ogg(Detection *detection, Input *input)
{
    OggPage page;
    if (!ogg_peek_page(input, &page))
        return INPUT_FAIL(input,
                          "the Ogg stream is truncated or damaged before its first whole page");
    if (!ogg_page_bos(&page.ogg)) {
        *detection = (Detection){
            .read_codes = read_spch, .headless = true, .serial = ogg_page_serialno(&page.ogg)};
    } else if (ogg_body_starts_with(&page, SPCH_MAGIC)) {
        detection->read_codes = read_spch;
        return spch_get_header(&detection->header, &page, input);
    } else {
        detection->read_audio = ogg_body_starts_with(&page, "\177FLAC") ? read_flac : read_ogg;
    }
    return 0;
}

/* Ogg and MP3 can be picked up after a damaged or missing start. */
static int search_for_content(Detection *detection, Input *input, bool tagged)
{
    Bytes held = input_peek(input, SEARCH_SIZE);
    const size_t size = held.size < SEARCH_SIZE ? held.size : SEARCH_SIZE;
    if (memmem(held.bytes, size, "OggS", 5))
        return detect_ogg(detection, input);
    for (size_t offset = 0; offset < size; offset++) {
        if (mpeg_frames_at(input, offset, 6)) {
            if (!tagged)
                input_warn(input, "skipped %zu damaged bytes before the first MP3 frame", offset);
            input_skip(input, (int64_t)offset);
            detection->read_audio = read_mp3;
            return 0;
        }
    }
    return INPUT_FAIL(input, "unknown format: not WAV, FLAC, Ogg, MP3, AIFF, AU, CAF, spch or npy. "
                             "Bare samples need --raw, and bare frames --input-format packets");
}

static int read_nothing(AudioReader *reader)
{
    input_warn(reader->input, "is empty");
    return reader_begin(reader, "empty", 16000, 1);
}

static int detect_by_content(Detection *detection, Input *input)
{
    const bool tagged = skip_tags(input);
    const Bytes held = input_peek(input, MAGIC_SIZE);
    /* These come first, because the bytes after their magic may spell another format's. */
    if (matches(held, 0, "OggS"))
        return detect_ogg(detection, input);
    if (matches(held, 0, NPY_MAGIC)) {
        detection->read_codes = read_npy;
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (!matches(held, signatures[i].offset, signatures[i].magic))
            continue;
        if (signatures[i].foreign)
            return INPUT_FAIL(input,
                              "the format %s is not supported; convert it first, as in: ffmpeg -i "
                              "IN -f wav - | speechd --file - OUT",
                              signatures[i].foreign);
        detection->read_audio = signatures[i].read;
        return 0;
    }
    if (held.size == 0 && !tagged)
        detection->read_audio = read_nothing;
    else if (mpeg_frames_at(input, 0, 3))
        detection->read_audio = read_mp3;
    else
        return search_for_content(detection, input, tagged);
    return 0;
}

int detect_input(Detection *detection, Input *input, const InputOptions *options)
{
    *detection = (Detection){.read_codes = options->format == INPUT_PACKETS ? read_packets : NULL};
    if (options->format == INPUT_BY_CONTENT && detect_by_content(detection, input) < 0)
        return -1;
    return error_is_set(input->error) ? -1 : 0;
}

int check_headless(const Detection *detection, Input *input, const SpeechcodecModel *model)
{
    if (detection->headless && detection->serial != spch_serial(speechcodec_model_hash(model)))
        return INPUT_FAIL(input,
                          "the Ogg stream's header is damaged or missing, and its pages are not "
                          "from the model %s",
                          speechcodec_model_name(model));
    return 0;
}

int read_detected_audio(const Detection *detection, AudioReader *reader,
                        const InputOptions *options)
{
    return detection->read_audio ? detection->read_audio(reader)
                                 : read_raw(reader, options->raw_encoding, options->raw_format);
}

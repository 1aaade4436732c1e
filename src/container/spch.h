/* The packets of a .spch stream. docs/formats.md describes them. */
#ifndef CONTAINER_SPCH_H
#define CONTAINER_SPCH_H

#include "dsp/signal/audio_format.h"
#include "dsp/signal/bandwidth.h"
#include "models/base/error.h"
#include "src/container/ogg.h"

#define SPCH_MAGIC "SPCH"

enum {
    SPCH_VERSION = 2,
    SPCH_HASH_SIZE = 8,
    SPCH_MAX_NAME = 31,
    SPCH_MAX_CODEBOOKS = 16,
    SPCH_MAX_BLOCK_FRAMES = 150,
    SPCH_MAX_OPUS = 1275,
    SPCH_MAX_BANDWIDTH = 127 * BANDWIDTH_STEP,
    SPCH_MAX_HEADER = 19 + SPCH_MAX_NAME,
    SPCH_MAX_BLOCK_HEADER = 12 + 4 * SPCH_MAX_BLOCK_FRAMES,
    /* Four seconds: damage costs a whole block, and each block costs about 35 bytes. */
    SPCH_BLOCK_FRAMES = 50,
};

enum { MUSIC_RATE = 48000, MUSIC_FRAME = 3840 };

/* The audio format of a stream's Opus packets. More than two channels are downmixed. */
static inline AudioFormat music_format(AudioFormat source)
{
    return (AudioFormat){MUSIC_RATE, source.channels == 2 ? 2 : 1};
}

/* A frame's layout in a stereo block: its balance plus SPCH_CENTRE, or else SPCH_SPLIT. */
enum { SPCH_CENTRE = 63, SPCH_SPLIT = 127 };

/* The first bytes of the packets that a reader may skip. */
enum { SPCH_TAGS = 0xA1, SPCH_OPUS = 0xA2, SPCH_PICTURE = 0xA3 };
/* A picture comes in pieces of one page, each after its type, its index and their count. */
enum { PICTURE_HEADER = 3, PICTURE_PIECE = 64000, MAX_PICTURE_PIECES = 250 };

typedef struct {
    int version, codebooks;
    AudioFormat format;
    uint8_t hash[SPCH_HASH_SIZE];
    char model[SPCH_MAX_NAME + 1];
} SpchHeader;

typedef struct {
    int version, codebooks;
    bool foreign; /* audio of an unknown type, of which only position and length are known */
    bool packed;  /* 10 bits a code, as the model has no entropy coder or it saved nothing */
    int frames;
    int64_t first_frame;
    int bandwidths[SPCH_MAX_BLOCK_FRAMES]; /* in Hz, 0 if unknown; format 1 has none */
    bool stereo;                           /* it has the next two */
    int layouts[SPCH_MAX_BLOCK_FRAMES];
    size_t right_size; /* of the split frames' right channel, which comes before the payload */
} SpchBlock;

/* Opus packets to play instead of a block's codes. A frame without one has a size of 0. */
typedef struct {
    int frames;
    int64_t first_frame;
    Bytes packets[SPCH_MAX_BLOCK_FRAMES];
} SpchOpus;

/* Codes at 10 bits each, high bit first, and padded only at the end. Both return the bytes used. */
int pack_codes(uint8_t *bytes, const uint16_t *codes, int count);
int unpack_codes(uint16_t *codes, const uint8_t *bytes, int count);

/* Each returns the size in bytes. */
size_t spch_put_opus(uint8_t *bytes, const SpchOpus *opus);
size_t spch_put_header(uint8_t *bytes, const SpchHeader *header);
size_t spch_put_block_header(uint8_t *bytes, const SpchBlock *block);
/* Returns 0 if the header is cut short or impossible. */
size_t spch_get_block_header(SpchBlock *block, Bytes packet);

/* The result points into `packet`. Returns false, with no frames, if it is damaged. */
bool spch_get_opus(SpchOpus *opus, Bytes packet);

/* Whether a packet of format 2 is one that a reader may skip. */
bool spch_is_ignorable(Bytes packet);

/* For a page that starts with SPCH_MAGIC. */
int spch_get_header(SpchHeader *header, const Page *page, Error *error);

/* The Ogg serial number identifies the model, so a stream can be read without its header. */
uint32_t spch_serial(const uint8_t *model_hash);

#endif

/* The compressed encodings of WAV (mu-law, A-law, ADPCM, GSM), decoded by libsndfile as they
 * arrive. */
#ifndef FORMATS_AUDIO_WAV_BLOCKS_H
#define FORMATS_AUDIO_WAV_BLOCKS_H

#include "src/formats/audio/reader.h"

enum {
    WAV_MAX_FORMAT = 8192,
    WAV_BATCH = 8192, /* a call takes at most this many bytes, and one block more */
    WAV_PRIMER = 1024,
};

/* Starts as zeros, apart from what the file's header gives. */
typedef struct {
    int tag;
    size_t size;           /* of a block */
    int64_t stated_frames; /* by the fact chunk, which leaves out the last block's padding */
    size_t format_size;
    uint8_t format[WAV_MAX_FORMAT];

    int64_t frames;
    /* The latest blocks. They are decoded again first, because GSM carries state between blocks. */
    size_t primer_size;
    uint8_t primer[WAV_PRIMER];
} WavBlocks;

bool wav_blocks_supported(const WavBlocks *blocks);
/* `size` is whole blocks, except at the end. `last` means that the header says so too. */
int wav_blocks_decode(WavBlocks *blocks, AudioReader *reader, const uint8_t *bytes, size_t size,
                      bool last);

#endif

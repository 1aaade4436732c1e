/* Turns the pages of .spch streams into events, for spch_reader.c. */
#ifndef CODEC_SPCH_PARSER_H
#define CODEC_SPCH_PARSER_H

#include <math.h>

#include "src/codec/internal.h"
#include "src/container/gaps.h"
#include "src/container/spch.h"
#include "src/container/tags.h"

/* One page can end a stream, begin another, conceal a gap, give a block, and end that stream. */
enum { MAX_PAGE_EVENTS = 5, REMEMBERED_PAGES = 1024 };

typedef struct {
    SpeechcodecEvent type;
    const SpeechcodecModel *model;
    SpeechcodecStream stream;
    double seconds; /* its time, over all joined streams */
    int64_t frames; /* in a run of SPEECHCODEC_FRAME */
    bool coded;     /* the frames are those of the parser's block, and not lost or skipped */
} SpchEvent;

/* What outlasts a rewind. */
typedef struct {
    SpeechcodecSource source;
    const SpeechcodecModel *model; /* the caller's */
    bool follows_models;
    SpeechcodecFind find;
    void *find_context;
    SpeechcodecCompressor *compressor; /* for the latest stream's model, if it has heads */
    uint8_t *picture;                  /* grows with the pieces that come */
    Error error;
} SpchContext;

/* Set the first two members, and zero the rest. */
typedef struct {
    SpchContext *context;
    const SpeechcodecModel *model; /* of the latest stream */
    double skip_until;             /* blocks that end by this time are not decompressed */

    /* What the latest call found. */
    SpchEvent events[MAX_PAGE_EVENTS];
    int event_count;
    SpchBlock block;
    uint16_t codes[SPEECHCODEC_MAX_BLOCK_FRAMES * SPEECHCODEC_MAX_CODEBOOKS];
    /* Those of the split frames, each at its frame's place. */
    uint16_t right_codes[SPEECHCODEC_MAX_BLOCK_FRAMES * SPEECHCODEC_MAX_CODEBOOKS];
    SpchOpus opus; /* of `block`, or of the next one */
    bool has_opus; /* `opus` is the block's */
    uint8_t opus_bytes[OGG_MAX_PACKET + 1];
    Tags tags; /* of the latest header's stream */
    size_t picture_size;
    int picture_pieces; /* so far, in order */
    bool has_picture;   /* all have come */

    Lookahead input;
    int64_t junk; /* bytes before the page that belong to no valid page */
    bool open, seen_any, kept_any, lost_any;
    bool in_foreign; /* inside a run of unknown audio packets, which gets one warning */
    bool lost_page;  /* since the last block */
    uint32_t next_page;
    SpeechcodecStream stream;
    double began;       /* the time at which this stream began */
    int64_t next_frame; /* the index that the next block should have */
    int64_t delivered;
    GapBudget gaps;
    int64_t gaps_start, gaps_end; /* the frames between which all of this stream's gaps lie */
    uint32_t checksums[REMEMBERED_PAGES];
    /* A header inside a stream. The next block shows whether it is a join or misplaced. */
    SpchHeader waiting;
} SpchParser;

/*
 * Takes the page that `input` starts with, or NULL at the end, and replaces the events. Returns a
 * SpeechcodecError.
 */
int spch_parse(SpchParser *parser, Page *page, Lookahead input, int64_t junk);

/* How many frames from `start` on end by the time `target`, give or take rounding. */
static inline double frames_between(const SpeechcodecModel *model, double start, double target)
{
    return fmax(0, floor((target - start) / frame_duration(model) + 1e-6));
}

#endif

/* FLAC, bare or in Ogg. libsndfile cannot read it from a pipe, nor go on after damage. */
#include <FLAC/stream_decoder.h>
#include <math.h>

#include "src/formats/audio/reader.h"
#include "src/formats/joins.h"
#include "src/formats/ogg_page.h"
#include "src/formats/tags/metadata.h"

typedef struct {
    AudioReader *reader;
    int64_t stated, position; /* in frames of the current file */
    int64_t start, audio_end; /* positions in the input */
    bool damaged, failed;
    bool in_ogg, last_page;
    long next_page;
    size_t page_left;
} Flac;

/* Checks for lost or repeated Ogg pages and a missing end, which libFLAC does not report. */
static size_t bytes_of_page(Flac *flac)
{
    Input *input = flac->reader->input;
    for (OggPage page; flac->page_left == 0;) {
        if ((flac->last_page && !input_starts_with(input, "OggS")) ||
            !ogg_peek_page(input, &page, MARK_NOT_OGG) ||
            (ogg_page_bos(&page.ogg) && input->position > flac->start))
            break;
        const long number = ogg_page_pageno(&page.ogg);
        if (number != flac->next_page)
            input_warn(input, "damaged near %.2f s", flac->reader->seconds);
        if (page.parsed.cut || number < flac->next_page) {
            ogg_skip_page(input, &page);
            continue;
        }
        flac->next_page = number + 1;
        flac->last_page = ogg_page_eos(&page.ogg);
        flac->page_left = page.ogg.header_len + page.ogg.body_len;
    }
    return flac->page_left;
}

static FLAC__StreamDecoderTellStatus tell(const FLAC__StreamDecoder *decoder,
                                          FLAC__uint64 *position, void *context)
{
    (void)decoder;
    *position = ((Flac *)context)->reader->input->position;
    return FLAC__STREAM_DECODER_TELL_STATUS_OK;
}

static FLAC__StreamDecoderReadStatus read_bytes(const FLAC__StreamDecoder *decoder,
                                                FLAC__byte *bytes, size_t *size, void *context)
{
    (void)decoder;
    Flac *flac = context;
    const size_t held = flac->in_ogg ? bytes_of_page(flac)
                                     : bytes_before_mark(flac->reader->input, MARK_FILE | MARK_TAG,
                                                         flac->start, 1, *size);
    *size = input_read(flac->reader->input, bytes, held < *size ? held : *size);
    flac->page_left -= flac->in_ogg ? *size : 0;
    return *size ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                 : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static int deliver(AudioReader *reader, const FLAC__FrameHeader *header,
                   const FLAC__int32 *const planes[])
{
    const float scale = ldexpf(1, 1 - (int)header->bits_per_sample);
    for (size_t start = 0; start < header->blocksize; start += AUDIO_PIECE) {
        float samples[AUDIO_PIECE * MAX_CHANNELS], *next = samples;
        const size_t frames =
            header->blocksize - start < AUDIO_PIECE ? header->blocksize - start : AUDIO_PIECE;
        for (size_t i = start; i < start + frames; i++)
            for (size_t channel = 0; channel < header->channels; channel++)
                *next++ = scale * (float)planes[channel][i];
        if (reader_deliver(reader, samples, frames) < 0)
            return -1;
    }
    return 0;
}

static int take_frame(Flac *flac, const FLAC__FrameHeader *header,
                      const FLAC__int32 *const planes[])
{
    if (reader_begin(flac->reader, "flac", header->sample_rate, header->channels) < 0)
        return -1;
    const int64_t start = (int64_t)header->number.sample_number;
    /* Sample numbers restart where a second file was appended without its header. */
    if (start == 0 && flac->position > 0)
        flac->stated = 0;
    else if ((flac->damaged || (start > flac->position && flac->position > 0)) &&
             reader_fill_gap(flac->reader, start - flac->position) < 0)
        return -1;
    flac->damaged = false;
    flac->position = start + header->blocksize;
    return deliver(flac->reader, header, planes);
}

static FLAC__StreamDecoderWriteStatus on_frame(const FLAC__StreamDecoder *decoder,
                                               const FLAC__Frame *frame,
                                               const FLAC__int32 *const planes[], void *context)
{
    Flac *flac = context;
    FLAC__uint64 end;
    if (FLAC__stream_decoder_get_decode_position(decoder, &end))
        flac->audio_end = (int64_t)end;
    flac->failed = flac->failed || take_frame(flac, &frame->header, planes) < 0;
    return flac->failed ? FLAC__STREAM_DECODER_WRITE_STATUS_ABORT
                        : FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

/* A track starts at its index 1, after any pregap. The last track only marks the end. */
static void take_cue_sheet(Tags *tags, const FLAC__StreamMetadata_CueSheet *sheet, int rate)
{
    for (uint32_t i = 0; rate > 0 && i + 1 < sheet->num_tracks; i++) {
        const FLAC__StreamMetadata_CueSheet_Track *track = &sheet->tracks[i];
        double start = (double)track->offset;
        for (int j = 0; j < track->num_indices; j++)
            start += track->indices[j].number == 1 ? (double)track->indices[j].offset : 0;
        chapter_add_time(tags, i + 1, start / rate);
    }
}

static void take_tags(Tags *tags, const FLAC__StreamMetadata *metadata, int rate)
{
    if (metadata->type == FLAC__METADATA_TYPE_CUESHEET && !tags_find(tags, text_of("CHAPTER001")))
        take_cue_sheet(tags, &metadata->data.cue_sheet, rate);
    const FLAC__StreamMetadata_VorbisComment *list = &metadata->data.vorbis_comment;
    const FLAC__StreamMetadata_Picture *picture = &metadata->data.picture;
    if (metadata->type == FLAC__METADATA_TYPE_PICTURE)
        cover_offer(tags, picture->type, text_of(picture->mime_type),
                    text_of((const char *)picture->description),
                    (Bytes){picture->data, picture->data_length});
    for (uint32_t i = 0;
         metadata->type == FLAC__METADATA_TYPE_VORBIS_COMMENT && i < list->num_comments; i++)
        tags_add_pair(tags,
                      (Text){(const char *)list->comments[i].entry, list->comments[i].length});
}

static void on_metadata(const FLAC__StreamDecoder *decoder, const FLAC__StreamMetadata *metadata,
                        void *context)
{
    (void)decoder;
    Flac *flac = context;
    if (metadata->type != FLAC__METADATA_TYPE_STREAMINFO) {
        take_tags(flac->reader->input->tags, metadata, flac->reader->format.rate);
        return;
    }
    const FLAC__StreamMetadata_StreamInfo *info = &metadata->data.stream_info;
    flac->stated = (int64_t)info->total_samples;
    flac->failed = reader_begin(flac->reader, "flac", info->sample_rate, info->channels) < 0;
}

static void on_damage(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status,
                      void *context)
{
    (void)decoder;
    (void)status;
    ((Flac *)context)->damaged = true;
}

static void decode_all(FLAC__StreamDecoder *decoder, Flac *flac)
{
    const Input *input = flac->reader->input;
    for (int64_t stopped_at = -1;;) {
        const bool went_on = FLAC__stream_decoder_process_single(decoder);
        const FLAC__StreamDecoderState state = FLAC__stream_decoder_get_state(decoder);
        if (flac->failed || state == FLAC__STREAM_DECODER_END_OF_STREAM)
            return;
        if (went_on && state < FLAC__STREAM_DECODER_END_OF_STREAM)
            continue;
        /* Damaged metadata stops libFLAC, but the frames after it can be decoded without it. */
        flac->damaged = true;
        if (input->position == stopped_at || (state != FLAC__STREAM_DECODER_SEARCH_FOR_FRAME_SYNC &&
                                              !FLAC__stream_decoder_flush(decoder)))
            return;
        stopped_at = input->position;
    }
}

int read_flac(AudioReader *reader)
{
    const bool in_ogg = input_starts_with(reader->input, "OggS");
    FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
    if (!decoder)
        return FAIL_NO_MEMORY(reader->input->error);
    Flac flac = {.reader = reader, .start = reader->input->position, .in_ogg = in_ogg};
    if (reader->input->tags) {
        FLAC__stream_decoder_set_metadata_respond(decoder, FLAC__METADATA_TYPE_VORBIS_COMMENT);
        FLAC__stream_decoder_set_metadata_respond(decoder, FLAC__METADATA_TYPE_PICTURE);
        FLAC__stream_decoder_set_metadata_respond(decoder, FLAC__METADATA_TYPE_CUESHEET);
    }
    if ((in_ogg ? FLAC__stream_decoder_init_ogg_stream : FLAC__stream_decoder_init_stream)(
            decoder, read_bytes, NULL, tell, NULL, NULL, on_frame, on_metadata, on_damage, &flac) ==
        FLAC__STREAM_DECODER_INIT_STATUS_OK)
        decode_all(decoder, &flac);
    FLAC__stream_decoder_delete(decoder);
    if (flac.failed)
        return -1;
    if (!reader->kind)
        return INPUT_FAIL(reader->input,
                          "the FLAC file is damaged or truncated before its audio begins");
    if (flac.position < flac.stated || (flac.damaged && flac.stated == 0) ||
        (in_ogg && !flac.last_page))
        reader_warn_cut(reader);
    else if (flac.audio_end > 0)
        reader_warn_ignored(reader, reader->input->position - flac.audio_end);
    return 0;
}

#include "src/speech/stt/segmenter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Hysteresis: a lower probability keeps speech going than starts it, since words trail off. */
#define PAUSE_PROBABILITY 0.3f
/* The cost of a cut at the greatest distance allowed. A cut inside speech costs 1. */
#define FAR_CUT 0.3f

enum {
    MARGIN_FRAMES = 4, /* kept on both sides of speech */
    LEAST_SPEECH_FRAMES = 3,
    /*
     * Past this length a shorter pause ends a segment. At the limit, the likeliest pause since is
     * used.
     */
    LONG_FRAMES = 200,
    SHORT_PAUSE_FRAMES = 3,
};

struct Segmenter {
    SpeechcodecEncoder *encoder;
    SegmentHandler handler;
    void *context;
    int pause_frames;
    int64_t first_frame, skipped;
    int frames; /* that the detector has judged */
    size_t held;
    int spoken, run, pause; /* speech frames in all; and the current run of speech, or of pause */
    float speech[MAX_SEGMENT_FRAMES];
    float samples[(MAX_SEGMENT_FRAMES + 2) * FRAME];
};

Segmenter *segmenter_create(const SpeechcodecModel *detector, int pause_frames,
                            SegmentHandler handler, void *context)
{
    Segmenter *segmenter = calloc(1, sizeof *segmenter);
    if (!segmenter ||
        speechcodec_encoder_create(&segmenter->encoder, detector, SPEECHCODEC_DETECT_SPEECH) < 0) {
        free(segmenter);
        return NULL;
    }
    segmenter->handler = handler;
    segmenter->context = context;
    segmenter->pause_frames = pause_frames;
    return segmenter;
}

void segmenter_destroy(Segmenter *segmenter)
{
    if (segmenter)
        speechcodec_encoder_destroy(segmenter->encoder);
    free(segmenter);
}

Segment segment_part(const Segment *segment, int from, int to)
{
    return (Segment){segment->first_frame + from, to - from, segment->samples + from * FRAME,
                     segment->speech + from};
}

int pause_near(const Segment *segment, int frame, int reach)
{
    int best = frame;
    float least = INFINITY;
    for (int i = frame > reach ? frame - reach : 0; i <= frame + reach && i < segment->frames;
         i++) {
        const float speech = segment->speech[i];
        const float cost = speech * speech + FAR_CUT * (float)abs(i - frame) / (float)reach;
        if (cost < least) {
            least = cost;
            best = i;
        }
    }
    return best;
}

int count_speech(const float *speech, int frames)
{
    int count = 0;
    for (int i = 0; i < frames; i++)
        count += is_speech(speech[i]);
    return count;
}

static void drop(Segmenter *segmenter, int frames)
{
    segmenter->first_frame += frames;
    segmenter->frames -= frames;
    segmenter->held -= (size_t)frames * FRAME;
    memmove(segmenter->speech, segmenter->speech + frames, segmenter->frames * sizeof(float));
    memmove(segmenter->samples, segmenter->samples + frames * FRAME,
            segmenter->held * sizeof(float));
    segmenter->spoken = count_speech(segmenter->speech, segmenter->frames);
}

static int cut(Segmenter *segmenter, int frames)
{
    const Segment segment = {segmenter->first_frame, frames, segmenter->samples, segmenter->speech};
    const int result = count_speech(segment.speech, frames) >= LEAST_SPEECH_FRAMES
                           ? segmenter->handler(segmenter->context, &segment)
                           : 0;
    drop(segmenter, frames);
    return result;
}

static int cut_after_speech(Segmenter *segmenter)
{
    const int spare = segmenter->pause - MARGIN_FRAMES;
    return cut(segmenter, segmenter->frames - (segmenter->spoken > 0 && spare > 0 ? spare : 0));
}

static int likeliest_pause(const Segmenter *segmenter)
{
    const float *speech = segmenter->speech;
    int best = LONG_FRAMES;
    for (int i = best; i < segmenter->frames; i++)
        best = speech[i - 1] + speech[i] < speech[best - 1] + speech[best] ? i : best;
    return best;
}

static int take_frame(Segmenter *segmenter)
{
    const float speech = speechcodec_encoder_activity(segmenter->encoder);
    segmenter->speech[segmenter->frames++] = speech;
    segmenter->spoken += is_speech(speech);
    segmenter->run = is_speech(speech) ? segmenter->run + 1 : 0;
    segmenter->pause =
        speech < PAUSE_PROBABILITY && segmenter->spoken > 0 ? segmenter->pause + 1 : 0;
    if (segmenter->spoken == 0 && segmenter->frames > MARGIN_FRAMES)
        drop(segmenter, segmenter->frames - MARGIN_FRAMES);
    else if (segmenter->pause >= segmenter->pause_frames)
        return cut_after_speech(segmenter);
    else if (segmenter->frames > LONG_FRAMES && segmenter->pause >= SHORT_PAUSE_FRAMES)
        return cut(segmenter, segmenter->frames - 1);
    else if (segmenter->frames == MAX_SEGMENT_FRAMES)
        return cut(segmenter, likeliest_pause(segmenter));
    return 0;
}

int segmenter_push(Segmenter *segmenter, const float *samples, size_t count)
{
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    for (size_t size; count > 0; count -= size, samples += size) {
        size = count < FRAME ? count : FRAME;
        memcpy(segmenter->samples + segmenter->held, samples, size * sizeof *samples);
        segmenter->held += size;
        if (speechcodec_encode(segmenter->encoder, samples, size, codes,
                               SPEECHCODEC_MAX_CODEBOOKS) == 1 &&
            take_frame(segmenter) < 0)
            return -1;
    }
    return 0;
}

void segmenter_skip(Segmenter *segmenter, size_t count)
{
    segmenter->skipped += (int64_t)count;
    segmenter->first_frame = segmenter->skipped / FRAME;
}

int segmenter_finish(Segmenter *segmenter)
{
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    while (segmenter->held % FRAME)
        segmenter->samples[segmenter->held++] = 0;
    while (speechcodec_encode_finish(segmenter->encoder, codes, SPEECHCODEC_MAX_CODEBOOKS) == 1)
        if (take_frame(segmenter) < 0)
            return -1;
    return cut_after_speech(segmenter);
}

int64_t segmenter_horizon(const Segmenter *segmenter)
{
    return segmenter->first_frame;
}

float segmenter_activity(const Segmenter *segmenter)
{
    return speechcodec_encoder_activity(segmenter->encoder);
}

int segmenter_speech_run(const Segmenter *segmenter)
{
    return segmenter->run;
}

void segmenter_forget(Segmenter *segmenter)
{
    memset(segmenter->speech, 0, segmenter->frames * sizeof *segmenter->speech);
    segmenter->spoken = segmenter->run = segmenter->pause = 0;
}

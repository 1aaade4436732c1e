#include "src/codec/jitter.h"

#include <math.h>

#define TOLERATED 0.005 /* the share of frames that may be left to concealment */

/* In packets, not seconds: a pause sends few, and so says little about the line. */
enum { WINDOW = 48, SHORT_WINDOW = 16, HOLD = 100 };

/* An isolated loss is left to concealment, which is better than delaying the whole call. */
static int depth_needed(uint64_t history, int window, int run)
{
    const int losses = __builtin_popcountll(history & ((UINT64_C(1) << window) - 1));
    int depth = losses > 1 ? run : 0;
    while (losses > 1 && depth < MAX_REDUNDANCY &&
           pow((double)losses / window, depth + 1) > TOLERATED)
        depth++;
    return depth;
}

/* For each packet that arrives. `lost` packets before it are missing, or came too late to play. */
static void loss_note(LossMeter *meter, int64_t lost)
{
    /* A burst too long for any FEC depth counts as a single loss. */
    const int run = lost > MAX_REDUNDANCY ? 1 : (int)lost;
    meter->history = (meter->history << run | ((UINT64_C(1) << run) - 1)) << 1;
    /* Each rise interrupts speech, so the short window makes a sudden loss raise it only once. */
    const int lately = depth_needed(meter->history, SHORT_WINDOW, run),
              usually = depth_needed(meter->history, WINDOW, run),
              needed = lately > usually ? lately : usually;
    if (needed >= meter->depth || --meter->hold == 0) {
        meter->depth = needed;
        meter->hold = HOLD;
    }
}

#define HISTORY_SECONDS 8.0
#define SLACK 0.01       /* a margin for scheduling latency at both ends */
#define GROW_BEYOND 0.01 /* smaller errors are left alone, so the delay stays steady */
#define SHRINK_BEYOND 0.02
#define MAX_JITTER 0.5 /* a packet slower than the quickest by more than this is an outlier */
#define RESTART_BEYOND 1.0

enum { LATE_RUN = 3, LONGEST_LOSS = 12 };

void jitter_init(JitterBuffer *jitter, double frame_seconds)
{
    *jitter = (JitterBuffer){.frame_seconds = frame_seconds};
}

/* The 95th percentile of recent transit times, which include the unknown offset between clocks. */
static double usual_transit(const JitterBuffer *jitter)
{
    double recent[JITTER_HISTORY], quickest = INFINITY;
    const double latest = jitter->history[(jitter->history_count - 1) % JITTER_HISTORY].arrival;
    int count = 0;
    for (int i = 0; i < JITTER_HISTORY && i < jitter->history_count; i++) {
        if (jitter->history[i].arrival < latest - HISTORY_SECONDS)
            continue;
        int place = count++;
        for (; place > 0 && recent[place - 1] < jitter->history[i].transit; place--)
            recent[place] = recent[place - 1];
        recent[place] = jitter->history[i].transit;
        quickest = fmin(quickest, recent[place]);
    }
    return count ? fmin(recent[count / 20], quickest + MAX_JITTER) : 0;
}

static double wanted_offset(const JitterBuffer *jitter)
{
    return usual_transit(jitter) + jitter->repeat_wait;
}

static void restart(JitterBuffer *jitter, int64_t oldest, int64_t first_due, double transit)
{
    for (int i = 0; i < JITTER_SLOTS; i++)
        jitter->slots[i].index = INT64_MIN;
    jitter->running = jitter->in_pause = true;
    jitter->history_count = jitter->late_in_a_row = 0;
    jitter->offset = transit + jitter->repeat_wait;
    jitter->last_played = jitter->newest = oldest - 1;
    jitter->next = first_due > oldest ? first_due : oldest;
}

static bool timing_is_lost(JitterBuffer *jitter, int64_t newest, double transit)
{
    if (newest > jitter->newest)
        jitter->late_in_a_row =
            transit > jitter->offset + jitter->frame_seconds ? jitter->late_in_a_row + 1 : 0;
    return !jitter->running || jitter->late_in_a_row >= LATE_RUN ||
           transit + jitter->repeat_wait < jitter->offset - RESTART_BEYOND ||
           newest >= jitter->next + JITTER_SLOTS ||
           newest < jitter->newest - 4 * (int64_t)JITTER_SLOTS;
}

/* If comfort noise was played in place of a talkspurt's start, adds delay to play it after all. */
static void rewind_pause(JitterBuffer *jitter, const CallPacket *packet, int64_t oldest)
{
    int64_t first = oldest;
    while (first < jitter->next && first - oldest < packet->frame_count &&
           (first <= jitter->last_played || packet->quiet[first - oldest]))
        first++;
    const double behind = (double)(jitter->next - first) * jitter->frame_seconds;
    if (jitter->in_pause && behind > 0 && behind <= MAX_JITTER &&
        first - oldest < packet->frame_count) {
        jitter->offset += behind;
        jitter->next = first;
    }
}

/* The wait is the packetisation delay, plus one packet interval for each level of FEC depth. */
static int frames_to_wait(const JitterBuffer *jitter, const CallPacket *packet)
{
    const int wanted = packet->bundled + jitter->loss.depth * (packet->bundled + 1);
    return wanted < packet->redundancy ? wanted : packet->redundancy;
}

bool jitter_put(JitterBuffer *jitter, const CallPacket *packet, const SpeechcodecModel *model,
                int64_t newest, int64_t lost, double now)
{
    const int64_t oldest = newest - packet->frame_count + 1;
    const double transit = now - (double)newest * jitter->frame_seconds;
    const bool concealed = jitter->running && newest > jitter->newest && newest < jitter->next;
    loss_note(&jitter->loss, lost + (concealed && !jitter->in_pause));
    const int wait = frames_to_wait(jitter, packet);
    jitter->repeat_wait = wait * jitter->frame_seconds + SLACK;
    if (timing_is_lost(jitter, newest, transit))
        restart(jitter, oldest, newest - wait, transit);
    const int entry = (int)(jitter->history_count++ % JITTER_HISTORY);
    jitter->history[entry].arrival = now;
    jitter->history[entry].transit = transit;
    if (newest > jitter->newest) {
        jitter->newest = newest;
        if (packet->marker || lost > 0)
            rewind_pause(jitter, packet, oldest);
    }
    for (int64_t index = oldest > jitter->next ? oldest : jitter->next; index <= newest; index++) {
        jitter->slots[(uint64_t)index % JITTER_SLOTS].index = index;
        SpeechcodecFrame *frame = &jitter->slots[(uint64_t)index % JITTER_SLOTS].frame;
        *frame = (SpeechcodecFrame){.codebooks = packet->codebooks,
                                    .activity = packet->quiet[index - oldest] ? 0 : 1};
        memcpy(frame->codes, packet->codes[index - oldest], sizeof frame->codes);
        jitter->slots[(uint64_t)index % JITTER_SLOTS].model = model;
    }
    return newest >= jitter->next;
}

static const SpeechcodecFrame *held(const JitterBuffer *jitter, int64_t index)
{
    const size_t slot = (uint64_t)index % JITTER_SLOTS;
    return jitter->slots[slot].index == index ? &jitter->slots[slot].frame : NULL;
}

static Playout advance(JitterBuffer *jitter, double share)
{
    const SpeechcodecFrame *frame = held(jitter, jitter->next);
    if (frame) {
        jitter->last_played = jitter->next;
        jitter->in_pause = is_quiet(frame);
    } else if (jitter->next - jitter->last_played > LONGEST_LOSS) {
        jitter->in_pause = true;
    }
    const SpeechcodecModel *model = jitter->slots[(uint64_t)jitter->next++ % JITTER_SLOTS].model;
    jitter->offset -= (1 - share) * jitter->frame_seconds;
    return (Playout){frame              ? PLAY_FRAME
                     : jitter->in_pause ? PLAY_PAUSE
                                        : PLAY_LOST,
                     frame, share, model};
}

static Playout stretch(JitterBuffer *jitter, double share)
{
    jitter->offset += share * jitter->frame_seconds;
    return (Playout){jitter->in_pause ? PLAY_PAUSE : PLAY_LOST, .share = share};
}

Playout jitter_take(JitterBuffer *jitter, double now)
{
    const double length = jitter->frame_seconds,
                 overdue = now - ((double)jitter->next * length + jitter->offset);
    /* After this process has stalled, start afresh rather than play stale frames. */
    if (overdue > RESTART_BEYOND)
        jitter->running = false;
    if (!jitter->running || overdue < 0)
        return (Playout){.kind = PLAY_NOTHING};
    const SpeechcodecFrame *frame = held(jitter, jitter->next);
    /* On a lossy line a missing frame is lost, not late, and waiting only drains the speaker. */
    const double grace = jitter->loss.depth ? 0 : jitter->grace;
    if (!frame && !jitter->in_pause && overdue < grace)
        return (Playout){.kind = PLAY_NOTHING};
    const double error = wanted_offset(jitter) - jitter->offset;
    const bool unheard = jitter->in_pause && (!frame || is_quiet(frame));
    if (unheard && error > GROW_BEYOND)
        return stretch(jitter, fmin(error / length, 1));
    if (unheard && error < -SHRINK_BEYOND)
        return advance(jitter, fmax(1 + error / length, 0));
    if (error > length || (!frame && error > fmax(jitter->grace, GROW_BEYOND)))
        return stretch(jitter, 1);
    return advance(jitter, error < -2 * length ? 0 : 1);
}

double jitter_delay(const JitterBuffer *jitter)
{
    return jitter->running
               ? fmax(jitter->offset -
                          jitter->history[(jitter->history_count - 1) % JITTER_HISTORY].transit,
                      0)
               : 0;
}

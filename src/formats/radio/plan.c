#include "src/formats/radio/plan.h"

#include <math.h>
#include <sys/param.h>

#include "src/formats/radio/parity.h"

#define USUAL_SAVING 0.8 /* range-coded speech against packed */

enum { MESSAGE_PARITY = 50, MOST_SPARE_PARITY = 150 };

typedef struct {
    const RadioChannel *channel;
    bool protected;
    double copies; /* of a packet's air time that must fit its length, with live parity */
} Budget;

static double seconds_for(Budget budget, double code_bytes)
{
    const size_t start = budget.protected ? PROTECTED_START : PACKET_START;
    return channel_air_seconds(budget.channel,
                               envelope_size(budget.channel) + start + (size_t)code_bytes);
}

static double load_of(Budget budget, double code_bytes, int frames)
{
    return budget.copies * seconds_for(budget, code_bytes) /
           (frames * budget.channel->frame_seconds);
}

/* A packet leaves room for the parity packet that holds it. */
static size_t most_code_bytes(Budget budget)
{
    return budget.channel->packet_bytes - envelope_size(budget.channel) -
           (budget.protected ? PROTECTED_START + PARITY_GROWTH : PACKET_START);
}

static size_t carried_code_bytes(Budget budget, int frames)
{
    size_t bytes = most_code_bytes(budget);
    while (bytes > 0 && load_of(budget, (double)bytes, frames) > budget.channel->usable_share)
        bytes--;
    return bytes;
}

static PacketPlan fixed_plan(Budget budget, int codebooks, int frames)
{
    PacketShape shape = {codebooks, MIN(frames, RADIO_MAX_FRAMES)};
    while (shape_code_bytes(shape, budget.channel->plain) > most_code_bytes(budget))
        shape.frames--;
    return (PacketPlan){shape, .code_bytes = shape_code_bytes(shape, budget.channel->plain)};
}

static bool is_carried(Budget budget, PacketPlan plan)
{
    return plan.code_bytes <= carried_code_bytes(budget, plan.shape.frames);
}

/* Packets of the usual length, or longer ones if it takes that to carry the fewest codebooks. */
static PacketPlan filling_plan(Budget budget, int codebooks, int frames)
{
    const RadioChannel *channel = budget.channel;
    const int fewest = speechcodec_model_get(channel->model, SPEECHCODEC_FEWEST_CODEBOOKS);
    PacketPlan plan = fixed_plan(budget, fewest, frames);
    while (!is_carried(budget, plan) && plan.shape.frames == frames)
        plan = fixed_plan(budget, fewest, ++frames);
    plan.code_bytes = MAX(plan.code_bytes, carried_code_bytes(budget, plan.shape.frames));
    plan.shape.codebooks = codebooks;
    plan.varies = !channel->plain && codebooks > fewest;
    while (channel->plain && shape_code_bytes(plan.shape, true) > plan.code_bytes)
        plan.shape.codebooks--;
    return plan;
}

/* Longer packets amortise the key-up time, but past the usual length their delay costs more. */
static PacketPlan fit(Budget budget, int codebooks, bool exact)
{
    const RadioChannel *channel = budget.channel;
    const int usual = (int)lround(RADIO_PACKET_MS / (1000 * channel->frame_seconds));
    int frames = channel->packet_frames;
    PacketPlan plan = fixed_plan(budget, codebooks, frames);
    while (!exact && !is_carried(budget, plan) && frames < usual)
        plan = fixed_plan(budget, codebooks, ++frames);
    if (!exact && !is_carried(budget, plan))
        plan = filling_plan(budget, codebooks, frames);
    const bool full = plan.varies || channel->plain;
    plan.load =
        load_of(budget, (double)plan.code_bytes * (full ? 1 : USUAL_SAVING), plan.shape.frames);
    return plan;
}

/* A listener waits for a block's end only after a loss, and then for good, so blocks are short. */
static void set_live_parity(PacketPlan *plan, int percent)
{
    plan->block = percent >= 100 ? 2 : percent >= 25 ? 4 : (99 + percent) / percent;
    plan->parity = 100 * (percent * plan->block / 100) / plan->block;
}

static PacketPlan plan_spare_parity(const RadioChannel *channel, int codebooks, bool exact)
{
    const Budget budget = {channel, true, 1};
    PacketPlan plan = fit(budget, codebooks, exact);
    const double parity_load =
        load_of(budget, USUAL_SAVING * (double)plan.code_bytes + PARITY_GROWTH, plan.shape.frames);
    const int percent =
        (int)fmin(100 * (channel->usable_share - plan.load) / parity_load, MOST_SPARE_PARITY);
    if (percent < 25 || plan.varies)
        return fit((Budget){channel, false, 1}, codebooks, exact);
    set_live_parity(&plan, percent);
    plan.load += parity_load * plan.parity / 100;
    return plan;
}

/* A message's parity follows it, and so takes nothing from its codebooks. */
PacketPlan plan_packets(const RadioChannel *channel, int codebooks, Purpose purpose)
{
    if (purpose.live && channel->parity == SETTING_AUTO)
        return plan_spare_parity(channel, codebooks, purpose.exact);
    const int percent = channel->parity == SETTING_AUTO ? MESSAGE_PARITY : channel->parity;
    const Budget budget = {channel, percent > 0, purpose.live ? 1 + percent / 100.0 : 1};
    PacketPlan plan = fit(budget, codebooks, purpose.exact);
    plan.parity = percent;
    plan.block = percent > 0 ? MIN(MAX_BLOCK, 100 * MAX_PARITY / percent) : 0;
    if (purpose.live && percent > 0)
        set_live_parity(&plan, percent);
    return plan;
}

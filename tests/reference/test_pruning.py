"""The natural decoder's start: a pruned copy of the reference decoder."""

import torch

from train.codec import REFERENCE_PLAN, Codec
from train.export import restore
from train.natural import NATURAL_PLAN
from train.pruning import prune
from train.synthesis import GAINS

from ..support import WEIGHTS, decibels


def agreement(plan):
    """In dB, on codes that it was not fitted to; and the pruned decoder's further controls."""
    codec = Codec().requires_grad_(False)
    restore(codec, WEIGHTS.parent)
    torch.manual_seed(0)
    seen, unseen = (
        codec.meaning(torch.randint(1024, (clips, 8, 16)), torch.randint(4, 17, (clips,)))
        for clips in (400, 20)
    )
    ours, theirs = prune(codec.decoder, plan, seen)(unseen).detach(), codec.decoder(unseen)
    mean = theirs.mean((0, 1))
    return decibels((theirs - mean).numpy(), (ours[..., :GAINS] - mean).numpy()), ours[..., GAINS:]


def test_pruning_nothing_away_keeps_the_decoder():
    assert agreement(REFERENCE_PLAN)[0] > 30


def test_the_natural_decoder_starts_near_the_reference_with_its_further_controls_at_rest():
    near, further = agreement(NATURAL_PLAN)
    assert near > 12 and further.shape[-1] == 24 and not further.any()

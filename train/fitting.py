"""The optimiser and the resumable loop that every phase of training uses."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from .layers import FAST_TYPE

WARM_UP_STEPS = 50
SAVE_SECONDS = 60


def _orthogonalise(update: Tensor) -> Tensor:
    """Pushes all singular values towards 1 by Newton-Schulz steps."""
    tall = update.shape[0] > update.shape[1]
    x = update.T if tall else update
    x = (x / (x.norm() + 1e-12)).to(FAST_TYPE)
    for step in range(3):
        gram = x @ x.T
        square = gram @ gram
        if step == 0:
            # This bounds the top singular value far more tightly than the norm, saving steps.
            bound = max(float(square.norm()) ** 0.25, 1e-3)
            x, gram, square = x / bound, gram / bound**2, square / bound**4
        x = torch.addmm(x, -4.775 * gram + 2.0315 * square, x, beta=3.4445)
    return x.T if tall else x


class Optimiser:
    """Muon for the weights of linear maps, AdamW for the rest, at one learning rate."""

    def __init__(self, model: nn.Module) -> None:
        self.matrices = [m.weight for m in model.modules() if isinstance(m, nn.Linear)]
        self.momenta = [torch.zeros_like(matrix) for matrix in self.matrices]
        rest = [p for p in model.parameters() if all(p is not matrix for matrix in self.matrices)]
        self.adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 0.07)
                update = _orthogonalise(matrix.grad.lerp(momentum, 0.93))
                matrix.mul_(1 - 0.02 * rate).sub_(
                    update, alpha=0.2 * rate * max(matrix.shape) ** 0.5
                )
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()


def fit(
    model: nn.Module,
    loss_at: Callable[[float], Tensor],
    minutes: float,
    rate: float,
    checkpoint: Path,
) -> None:
    """Trains for `minutes` in all, carrying on from `checkpoint` if it exists.

    `loss_at` is given the fraction of the run that is done, and draws its own batch.
    """
    optimiser = Optimiser(model)
    step, seconds = 0, 0.0
    if checkpoint.exists():
        weights, optimiser.momenta, adam, step, seconds = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimiser.adam.load_state_dict(adam)
    torch.manual_seed(step)
    while seconds < 60 * minutes:
        began, losses = time.monotonic() - seconds, []
        pause_at = min(seconds + SAVE_SECONDS, 60 * minutes)
        while seconds < pause_at:
            done = seconds / (60 * minutes)
            model.zero_grad()
            loss = loss_at(done)
            loss.backward()
            step += 1
            if nn.utils.clip_grad_norm_(model.parameters(), 2).isfinite():
                optimiser.step(rate * min(step / WARM_UP_STEPS, 1, (1 - done) / 0.7))
            losses.append(loss.item())
            seconds = time.monotonic() - began
        state = (model.state_dict(), optimiser.momenta, optimiser.adam.state_dict(), step, seconds)
        torch.save(state, checkpoint.with_suffix(".tmp"))
        checkpoint.with_suffix(".tmp").replace(checkpoint)
        mean = sum(losses) / len(losses)
        print(
            f"{checkpoint.stem}: {seconds / 60:.0f} of {minutes:g} min, step {step}, "
            f"loss {mean:.4f}",
            flush=True,
        )

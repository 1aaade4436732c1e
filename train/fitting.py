"""The optimiser and the resumable loop that every phase of training uses."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .layers import FAST_TYPE

WARM_UP_STEPS = 50
SAVE_SECONDS = 60


def use_device(device: str, threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    if device != "cpu":
        torch.set_default_device(device)
        torch.set_float32_matmul_precision("high")
        torch.backends.cudnn.benchmark = True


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
            bound = (square.norm() ** 0.25).clamp_min(1e-3)
            x, gram, square = x / bound, gram / bound**2, square / bound**4
        x = torch.addmm(x, -4.775 * gram + 2.0315 * square, x, beta=3.4445)
    return x.T if tall else x


class Optimiser:
    """Muon for the weights of linear maps, AdamW for the rest, at one learning rate."""

    def __init__(self, model: nn.Module) -> None:
        self.rate = torch.zeros(())
        self.parameters = list(model.parameters())
        self.matrices = [m.weight for m in model.modules() if isinstance(m, nn.Linear)]
        self.momenta = [torch.zeros_like(matrix) for matrix in self.matrices]
        rest = [p for p in self.parameters if all(p is not matrix for matrix in self.matrices)]
        self.adam = torch.optim.AdamW(
            rest, self.rate, (0.9, 0.98), weight_decay=0, fused=True, capturable=self.rate.is_cuda
        )

    def restore_adam(self, saved: dict[str, Any]) -> None:
        self.adam.load_state_dict({**saved, "param_groups": self.adam.state_dict()["param_groups"]})
        self.adam.param_groups[0]["lr"] = self.rate

    def step(self, loss: Tensor) -> None:
        """A batch whose gradient is not finite counts as one with no gradient."""
        for parameter in self.parameters:
            parameter.grad = None
        torch.autograd.backward(loss, inputs=self.parameters)
        nn.utils.clip_grad_norm_(self.parameters, 2)
        for parameter in self.parameters:
            if parameter.grad is not None:
                parameter.grad.nan_to_num_(0, 0, 0)
        self._step_matrices()
        self.adam.step()

    @torch.no_grad()
    def _step_matrices(self) -> None:
        decay = 1 - 0.02 * self.rate
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 0.07)
                update = _orthogonalise(matrix.grad.lerp(momentum, 0.93))
                size = 0.2 * max(matrix.shape) ** 0.5
                matrix.mul_(decay).addcmul_(update.float(), self.rate, value=-size)


def _recorded(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Replays a step as one CUDA graph, since its kernels take longer to start than to run."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):  # fills the caches, which a recording may not do
            step()
    with torch.cuda.graph(graph, stream=stream):
        loss = step()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


def stepper(optimiser: Optimiser, loss_of_batch: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """A function that learns from one batch, and returns its loss."""

    def step() -> Tensor:
        loss = loss_of_batch()
        optimiser.step(loss)
        return loss.detach()

    return _recorded(step) if optimiser.rate.is_cuda else step


def fit(
    model: nn.Module,
    loss_at: Callable[[float], Tensor],
    minutes: float,
    rate: float,
    checkpoint: Path,
    before_step: Callable[[], None] = lambda: None,
) -> None:
    """Trains for `minutes` in all, carrying on from `checkpoint` if it exists.

    `loss_at` is given the fraction of the run that is done, and draws its own batch. On a GPU
    it is recorded once, so it must not read that fraction or any tensor's value;
    `before_step` may.
    """
    optimiser = Optimiser(model)
    step, seconds = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, optimiser.rate.device)
        weights, optimiser.momenta, adam, step, seconds = saved
        model.load_state_dict(weights)
        optimiser.restore_adam(adam)
    if seconds >= 60 * minutes:
        return
    torch.manual_seed(step)
    learn = stepper(optimiser, lambda: loss_at(seconds / (60 * minutes)))
    while seconds < 60 * minutes:
        began, losses = time.monotonic() - seconds, []
        pause_at = min(seconds + SAVE_SECONDS, 60 * minutes)
        while seconds < pause_at:
            step += 1
            left = 1 - seconds / (60 * minutes)
            optimiser.rate.fill_(rate * min(step / WARM_UP_STEPS, 1, left / 0.7))
            before_step()
            losses.append(learn().item())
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

"""Makes a slimmer decoder that does nearly what a trained one does, by least squares alone.

Each residual stream keeps its most telling directions, and each layer its most useful heads and
units. The student's maps are then fitted in turn, so that each makes up for the errors before it.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .codec import Decoder, DecoderPlan, Frames, describe_frames, split_tokens, with_pitch
from .layers import HEAD_SIZE, Layer, Stage

RIDGE = 1e-4
# The share of a direction's weight that does not depend on how the outputs answer to it.
EVEN_WEIGHT = 0.2


def _centred(tokens: Tensor) -> Tensor:
    rows = tokens.flatten(0, 1)
    return rows - rows.mean(0)


def _covariance(tokens: Tensor, ridge: float) -> Tensor:
    rows = _centred(tokens)
    products = (rows.T @ rows).double()
    return products + ridge * products.diag().mean() * torch.eye(len(products))


def _solve(inputs: Tensor, targets: Tensor) -> Tensor:
    """[inputs, targets]: the weights of a regression."""
    products = (_centred(inputs).T @ targets.flatten(0, 1)).double()
    weights: Tensor = torch.linalg.solve(_covariance(inputs, RIDGE), products)
    return weights


def _fit(linear: nn.Linear, inputs: Tensor, targets: Tensor) -> Tensor:
    """Returns the fitted map's outputs."""
    linear.weight.copy_(_solve(inputs, targets).T)
    linear.bias.copy_(targets.mean((0, 1)) - linear.weight @ inputs.mean((0, 1)))
    return functional.linear(inputs, linear.weight, linear.bias)


def _directions(tokens: Tensor, gradients: Tensor, count: int) -> Tensor:
    """[size, count]: principal components, weighted by how much the decoder's outputs follow."""
    values, vectors = torch.linalg.eigh(_covariance(gradients, EVEN_WEIGHT))
    weighting = vectors * values.sqrt() @ vectors.T
    components = torch.linalg.eigh(weighting @ _covariance(tokens, 0) @ weighting)[1]
    basis: Tensor = torch.linalg.qr(weighting @ components[:, -count:])[0]
    return basis.float()


def _most_useful(inputs: Tensor, targets: Tensor, count: int, group: int = 1) -> Tensor:
    """The inputs that remain, after dropping group by group (Optimal Brain Surgeon)."""
    inverse, weights = _covariance(inputs, RIDGE).inverse(), _solve(inputs, targets)
    groups = torch.arange(len(inverse)).view(-1, group)
    while groups.numel() > count:
        blocks = inverse[groups[:, :, None], groups[:, None]]
        least = (weights[groups] * (blocks.inverse() @ weights[groups])).sum((1, 2)).argmin()
        shift = inverse[:, groups[least]] @ blocks[least].inverse()
        weights = weights - shift @ weights[groups[least]]
        inverse = inverse - shift @ inverse[groups[least]]
        groups = groups[torch.arange(len(groups)) != least]
    return groups.flatten()


def _fit_layer(
    student: Layer, teacher: Layer, ours: Tensor, theirs: Tensor, basis: Tensor
) -> tuple[Tensor, Tensor]:
    """Takes both residual streams through the layer. `basis` maps theirs to ours."""
    normal = teacher.attention_norm(theirs)
    mixed = teacher.attend(normal)
    theirs = theirs + teacher.attention_out(mixed)
    heads = _most_useful(mixed, theirs @ basis - ours, student.shape.width, HEAD_SIZE)
    qkv = teacher.qkv(normal).unflatten(-1, (3, -1))[..., heads].flatten(2)
    normal = student.attention_norm(ours)
    _fit(student.qkv, normal, qkv)
    ours = ours + _fit(student.attention_out, student.attend(normal), theirs @ basis - ours)

    wide = teacher.feed_in(teacher.feed_norm(theirs))
    theirs = theirs + teacher.feed_out(functional.gelu(wide))
    normal, missing = student.feed_norm(ours), theirs @ basis - ours
    reachable = _fit(nn.Linear(normal.shape[-1], wide.shape[-1]), normal, wide)
    units = _most_useful(functional.gelu(reachable), missing, student.feed_in.out_features)
    active = functional.gelu(_fit(student.feed_in, normal, wide[..., units]))
    return ours + _fit(student.feed_out, active, missing), theirs


def _stream_basis(teacher: Stage, first: Tensor, gradients: Tensor, width: int) -> Tensor:
    if width == teacher.shape.width:
        return torch.eye(width)
    streams = torch.cat([first, teacher.layers(first)])
    kept = _directions(streams, gradients @ teacher.output.weight, width - 1)
    # Layer norms drop a token's mean, so nothing may be kept in it.
    spread: Tensor = torch.linalg.qr(
        functional.pad(torch.randn(width, width - 1), (1, 0), value=1)
    )[0]
    return kept @ spread[:, 1:].T


def _fit_stage(
    student: Stage, teacher: Stage, ours: Tensor, theirs: Tensor, gradients: Tensor
) -> tuple[Tensor, Tensor]:
    """From both inputs to the student's last residual stream, and the teacher's outputs."""
    theirs = teacher.input(theirs)
    basis = _stream_basis(teacher, theirs, gradients, student.shape.width)
    ours = _fit(student.input, ours, theirs @ basis)
    for layers in zip(student.layers, teacher.layers, strict=True):
        assert isinstance(layers[0], Layer) and isinstance(layers[1], Layer)
        ours, theirs = _fit_layer(layers[0], layers[1], ours, theirs, basis)
    return ours, teacher.output(theirs)


@torch.enable_grad()
def _output_gradients(teacher: Decoder, frames: Frames) -> tuple[Tensor, ...]:
    """For each stage: how a random mix of the decoder's outputs follows the stage's own."""
    outputs = teacher.run_stages(describe_frames(frames).requires_grad_(), frames)
    return torch.autograd.grad(outputs[-1], outputs, torch.randn_like(outputs[-1]))


def _stages(decoder: Decoder) -> list[Stage]:
    return [stage for stage in decoder.stages if isinstance(stage, Stage)]


@torch.no_grad()
def prune(teacher: Decoder, plan: DecoderPlan, frames: Frames) -> Decoder:
    """Fits on `frames`, of which it needs thousands. Controls that the teacher lacks stay at 0."""
    student = Decoder(plan)
    ours = theirs = describe_frames(frames)
    *splitting, last = zip(
        _stages(student), _stages(teacher), _output_gradients(teacher, frames), strict=True
    )
    for (own, other, gradients), size in zip(splitting, plan.tokens, strict=True):
        ours, theirs = _fit_stage(own, other, ours, theirs, gradients)
        theirs = split_tokens(theirs)
        tokens = theirs @ _directions(theirs, split_tokens(gradients), size)
        ours = split_tokens(_fit(own.output, ours, tokens.unflatten(1, (-1, 2)).flatten(2)))
    own, other, gradients = last
    ours, theirs = _fit_stage(
        own, other, with_pitch(ours, frames), with_pitch(theirs, frames), gradients
    )
    _fit(own.output, ours, functional.pad(theirs, (0, plan.controls - theirs.shape[-1])))
    return student

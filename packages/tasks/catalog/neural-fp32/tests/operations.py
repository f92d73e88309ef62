"""The operations that are graded: their command lines, their data, and what PyTorch makes of them.

The first case of each is the timed one. The others are small and awkward, and vary with the seed.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from oracle import Case, Operation, Outputs
from torch import Tensor, randn

aten = torch.ops.aten
Shape = Sequence[int]
LARGE = (2048, 2048)
LARGE_PRODUCT = (1024, 1024, 1024)


def extent(least: int) -> int:
    return least + int(torch.randint(least // 2 + 1, ()))


def vary(shape: Shape) -> Shape:
    return shape if shape in (LARGE, LARGE_PRODUCT) else [extent(size) for size in shape]


def away_from_zero(shape: Shape) -> Tensor:
    values = randn(shape)
    return values + values.sign() * 0.2 + (values == 0)


BINARY = {"add": torch.add, "sub": torch.sub, "mul": torch.mul, "div": torch.div}
BINARY_GRADIENTS: dict[str, Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]] = {
    # The copies make PyTorch fill both outputs while it is timed, as a submission must.
    "add": lambda a, b, grad: (grad.clone(), grad.clone()),
    "sub": lambda a, b, grad: (grad.clone(), -grad),
    "mul": lambda a, b, grad: (grad * b, grad * a),
    "div": lambda a, b, grad: (grad / b, -grad * a / (b * b)),
}


def elementwise(op: str, backward: bool, shape: Shape, a_axes: str = "", b_axes: str = "") -> Case:
    """An operand has the output's last axes, each spelled `x` if it is whole, or `1` if it broadcasts."""
    shape = vary(shape)
    a_shape, b_shape = (
        [size if axis == "x" else 1 for axis, size in zip(axes, shape[-len(axes) :], strict=False)] or shape
        for axes in (a_axes, b_axes)
    )
    given = {"a-shape": a_axes and a_shape, "b-shape": b_axes and b_shape}
    flags = {"op": op, "shape": shape, **{name: value for name, value in given.items() if value}}
    inputs = {"a": randn(a_shape), "b": away_from_zero(b_shape) if op == "div" else randn(b_shape)}
    if not backward:
        return Case(flags, inputs, ["out"], lambda a, b: [BINARY[op](a, b)], math.prod(shape))

    def gradients(a: Tensor, b: Tensor, grad: Tensor) -> Outputs:
        da, db = BINARY_GRADIENTS[op](a, b, grad)
        return [da.sum_to_size(a.shape), db.sum_to_size(b.shape)]

    return Case(flags, {**inputs, "grad": randn(shape)}, ["da", "db"], gradients, math.prod(shape))


def matmul(backward: bool, size: Shape) -> Case:
    m, k, n = vary(size)
    flags, inputs = {"a-shape": [m, k], "b-shape": [k, n]}, {"a": randn(m, k), "b": randn(k, n)}
    if not backward:
        return Case(flags, inputs, ["out"], lambda a, b: [a @ b], 2 * m * k * n)
    inputs["grad"] = randn(m, n)
    return Case(flags, inputs, ["da", "db"], lambda a, b, grad: [grad @ b.T, a.T @ grad], 4 * m * k * n)


def linear(backward: bool, size: Shape) -> Case:
    m, k, n = vary(size)
    flags = {"x-shape": [m, k], "w-shape": [n, k], "b-shape": [n]}
    inputs = {"x": randn(m, k), "w": randn(n, k), "bias": randn(n)}
    if not backward:
        return Case(flags, inputs, ["out"], lambda x, w, bias: [F.linear(x, w, bias)], 2 * m * k * n)

    def gradients(x: Tensor, w: Tensor, _bias: Tensor, grad: Tensor) -> Outputs:
        return [grad @ w, grad.T @ x, grad.sum(0)]

    return Case(flags, {**inputs, "grad": randn(m, n)}, ["dx", "dw", "db"], gradients, 4 * m * k * n)


def relu(backward: bool, shape: Shape, with_zeros: bool = False) -> Case:
    shape = vary(shape)
    x = randn(shape).round() if with_zeros else randn(shape)
    if not backward:
        return Case({"shape": shape}, {"x": x}, ["out"], lambda x: [x.relu()], x.numel())
    inputs = {"x": x, "grad": randn(shape)}
    return Case(
        {"shape": shape}, inputs, ["dx"], lambda x, grad: [aten.threshold_backward(grad, x, 0)], x.numel()
    )


def softmax(backward: bool, shape: Shape, offset: float = 0) -> Case:
    shape = vary(shape)
    x = randn(shape).add_(offset)
    if not backward:
        return Case({"shape": shape}, {"x": x}, ["out"], lambda x: [x.softmax(-1)], 5 * x.numel())

    def gradients(x: Tensor, grad: Tensor) -> Outputs:
        return [aten._softmax_backward_data(grad, x.softmax(-1), -1, x.dtype)]

    return Case({"shape": shape}, {"x": x, "grad": randn(shape)}, ["dx"], gradients, 9 * x.numel())


def layernorm(backward: bool, shape: Shape, eps: float = 1e-5, offset: float = 0) -> Case:
    shape = vary(shape)
    row, count = list(shape[-1:]), math.prod(shape)
    flags, inputs = (
        {"shape": shape, "eps": eps},
        {"x": randn(shape).add_(offset), "gamma": 1 + 0.2 * randn(row)},
    )

    def forward(x: Tensor, gamma: Tensor, beta: Tensor) -> Outputs:
        return [F.layer_norm(x, row, gamma, beta, eps)]

    def gradients(x: Tensor, gamma: Tensor, grad: Tensor) -> Outputs:
        _, mean, scale = aten.native_layer_norm(x, row, gamma, gamma, eps)
        return aten.native_layer_norm_backward(grad, x, row, mean, scale, gamma, gamma, [True] * 3)

    if not backward:
        return Case(flags, {**inputs, "beta": 0.1 * randn(row)}, ["out"], forward, 8 * count)
    return Case(flags, {**inputs, "grad": randn(shape)}, ["dx", "dgamma", "dbeta"], gradients, 10 * count)


def mse(backward: bool, shape: Shape) -> Case:
    shape = vary(shape)
    flags, inputs = (
        {"pred-shape": shape, "target-shape": shape},
        {"pred": randn(shape), "target": randn(shape)},
    )
    if not backward:
        return Case(
            flags, inputs, ["out"], lambda pred, target: [F.mse_loss(pred, target)], 2 * math.prod(shape)
        )

    def gradients(pred: Tensor, target: Tensor, grad: Tensor) -> Outputs:
        dp = (pred - target).mul_(2 * float(grad) / pred.numel())
        return [dp, -dp]

    return Case(
        flags, {**inputs, "grad": away_from_zero([1])}, ["dp", "dtarget"], gradients, 4 * math.prod(shape)
    )


def conv2d(
    backward: bool,
    x_shape: Shape,
    w_shape: Shape,
    stride: Shape = (1, 1),
    padding: Shape = (1, 1),
    dilation: Shape = (1, 1),
    is_timed: bool = False,
) -> Case:
    x_shape = x_shape if is_timed else [*x_shape[:2], *vary(x_shape[2:])]
    groups = x_shape[1] // w_shape[1]
    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    flags = {"x-shape": x_shape, "w-shape": w_shape, "b-shape": w_shape[:1], **geometry}
    inputs = {"x": randn(x_shape), "w": randn(w_shape), "bias": randn(w_shape[0])}
    sides = zip(x_shape[2:], w_shape[2:], stride, padding, dilation, strict=True)
    out_shape = [x_shape[0], w_shape[0], *((n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in sides)]
    products = math.prod(out_shape) * math.prod(w_shape[1:])
    if not backward:
        return Case(
            flags, inputs, ["out"], lambda x, w, bias: [F.conv2d(x, w, bias, **geometry)], 2 * products
        )

    def gradients(x: Tensor, w: Tensor, bias: Tensor, grad: Tensor) -> Outputs:
        return aten.convolution_backward(
            grad, x, w, bias.shape, stride, padding, dilation, False, [0, 0], groups, [True] * 3
        )

    return Case(flags, {**inputs, "grad": randn(out_shape)}, ["dx", "dw", "db"], gradients, 4 * products)


def adamw(
    count: int, step: int, lr: float, decay: float, betas: Sequence[float] = (0.9, 0.999), eps: float = 1e-8
) -> Case:
    flags = {"lr": lr, "beta1": betas[0], "beta2": betas[1], "eps": eps, "weight-decay": decay, "step": step}
    history = float(step > 1)
    inputs = {
        "param": randn(count),
        "grad": randn(count),
        "m": history * randn(count),
        "v": history * (0.1 + torch.rand(count)),
    }

    def update(param: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> Outputs:
        param.grad = grad
        optimiser = torch.optim.AdamW([param], lr, tuple(betas), eps, decay)
        optimiser.state[param] = {"step": torch.tensor(step - 1.0), "exp_avg": m, "exp_avg_sq": v}
        optimiser.step()
        return [param, m, v]

    return Case(flags, inputs, ["out-param", "out-m", "out-v"], update, 10 * count)


def sgd(count: int, lr: float, momentum: float) -> Case:
    def update(param: Tensor, grad: Tensor, buffer: Tensor) -> Outputs:
        param.grad = grad
        optimiser = torch.optim.SGD([param], lr, momentum)
        optimiser.state[param] = {"momentum_buffer": buffer}
        optimiser.step()
        return [param, buffer]

    inputs = {name: randn(count) for name in ("param", "grad", "momentum-buffer")}
    return Case({"lr": lr, "momentum": momentum}, inputs, ["out-param", "out-buffer"], update, 6 * count)


def passes(backward: bool) -> list[Operation]:
    def operation(
        name: str, threshold: float, make: Callable[..., Case], *cases: Sequence[object]
    ) -> Operation:
        command, dot, op = name.partition(".")
        command += "-backward" if backward else ""
        makers = [partial(make, backward, *arguments) for arguments in cases]
        return Operation(command + dot + op, command, 1e-4 if backward else threshold, makers)

    broadcasts = [
        [LARGE],
        [(61, 250)],
        [(5, 7, 33), "", "x"],
        [(3, 4, 9, 17), "x1x1", "x1x"],
        [(40, 30), "1", ""],
    ]
    products = [[LARGE_PRODUCT], [(200, 300, 170)], [(1, 700, 5)], [(67, 1, 33)]]
    rows = [[LARGE], [(200, 250)], [(3, 5, 13)]]
    convolutions = [
        [(32, 32, 32, 32), (64, 32, 3, 3), (1, 1), (1, 1), (1, 1), True],
        [(8, 3, 24, 24), (8, 3, 3, 3)],
        [(3, 5, 17, 14), (7, 5, 5, 2), (2, 3), (2, 0)],
        [(2, 6, 13, 15), (9, 2, 3, 3), (1, 2), (3, 1), (3, 2)],
        [(2, 4, 7, 9), (4, 1, 1, 1), (1, 1), (0, 0)],
    ]
    return [
        *(operation(f"elementwise.{op}", 1e-6, partial(elementwise, op), *broadcasts) for op in BINARY),
        operation("matmul", 1e-5, matmul, *products),
        operation("linear", 1e-5, linear, *products),
        operation("relu", 1e-6, relu, *rows, [(999,), True]),
        operation("softmax", 1e-5, softmax, *rows, [(30, 100), 300], [(30, 100), -300]),
        operation("layernorm", 1e-5, layernorm, *rows, [(40, 90), 0.1], [(50, 200), 1e-5, 20]),
        operation("mse", 1e-6, mse, *rows),
        operation("conv2d", 1e-4, conv2d, *convolutions),
    ]


OPERATIONS = [
    *passes(backward=False),
    *passes(backward=True),
    Operation(
        "adamw",
        "adamw",
        1e-5,
        [
            partial(adamw, 2**21, 100, 0.001, 0.01),
            lambda: adamw(extent(50_000), 1, 0.01, 0.1),
            lambda: adamw(extent(9_000), 3, 0.1, 0.3, (0.8, 0.95), 0.01),
        ],
    ),
    Operation(
        "sgd-momentum",
        "sgd-momentum",
        1e-6,
        [partial(sgd, 2**21, 0.05, 0.9), lambda: sgd(extent(50_000), 0.3, 0.5)],
    ),
]

"""What the name of a graph node says about it."""

from functools import cache

# They only move, mask, add or multiply, both forward and backward.
_TAME = (
    *("Add", "Sub", "Rsub", "Neg", "Mm", "Bmm", "Mv", "Convolution", "Relu", "LeakyRelu", "Gelu", "Silu", "Tanh"),
    *("Sigmoid", "TBackward", "Transpose", "Permute", "View", "UnsafeView", "Reshape", "Expand", "Squeeze"),
    *("Unsqueeze", "Select", "Slice", "Split", "Unbind", "Cat", "Stack", "Clone", "Sum", "Mean", "Embedding"),
    *("MseLoss", "NllLoss", "MaxPool", "AvgPool", "AccumulateGrad"),
)


@cache
def is_wild(name: str) -> bool:
    """Whether it can turn numbers of ordinary size into NaN or infinity."""
    return not name.startswith(_TAME) or name.startswith("Addcdiv")

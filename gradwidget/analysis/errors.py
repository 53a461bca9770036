"""PyTorch's autograd error messages, and what each means."""

from typing import NamedTuple

from gradwidget.data.trace import Failure


class Message(NamedTuple):
    texts: tuple[str, ...]  # any of these, as different versions of torch word it
    meaning: str

    @property
    def text(self) -> str:
        return self.texts[0]


def _message(meaning: str, *texts: str) -> Message:
    return Message(texts, meaning)


NO_GRAPH = _message(
    "The tensor that you differentiate has no graph behind it",
    "does not require grad and does not have a grad_fn",
)
SECOND_BACKWARD = _message(
    "Backward reached a part of the graph that an earlier backward had freed",
    "backward through the graph a second time",
)
OVERWRITTEN = _message(
    "A tensor that backward needs was changed after the forward pass saved it",
    "modified by an inplace operation",
)
LEAF_IN_PLACE = _message(
    "A leaf that requires grad was changed in place with grad mode on",
    "leaf Variable that requires grad is being used in an in-place operation",
    "leaf variable has been moved into the graph interior",
)
VIEW_IN_PLACE = _message(
    "A view that autograd cannot follow through a change was changed in place",
    "is a view and is being modified inplace",
    "its base or another view of its base has been modified inplace",
    "A view was created in no_grad mode",
    "A view was created in inference mode",
    "Can't detach views in-place",
)
NON_LEAF = _message(
    "A computed tensor was treated as a leaf",
    "can't optimize a non-leaf Tensor",
    "you can only change requires_grad flags of leaf variables",
    "post accumulate grad hooks cannot be registered on non-leaf tensors",
)
NON_LEAF_READ = _message(
    "`.grad` was read on a computed tensor, where it stays None (a warning)",
    ".grad attribute of a Tensor that is not a leaf",
)
NON_SCALAR = _message(
    "Backward was started from a tensor that is not one real number",
    "grad can be implicitly created only for scalar outputs",
    "grad can be implicitly created only for real scalar outputs",
    "Mismatch in shape: grad_output",
)
UNUSED_INPUT = _message(
    "`autograd.grad` was asked about a tensor that the output's graph does not hold",
    "not have been used in the graph",
)
UNTRACKED_INPUT = _message(
    "`autograd.grad` was asked about a tensor that does not require grad",
    "differentiated Tensors does not require grad",
    "of the input tensors does not require grad",
)
STILL_IN_GRAPH = _message(
    "A tensor that is in the graph was handed to code that knows nothing of graphs",
    "Can't call numpy() on Tensor that requires grad",
    "support the deepcopy protocol",
    "arguments don't support automatic differentiation",
    "cannot resize variables that require grad",
    "Cowardly refusing to serialize non-leaf tensor",
)
INTEGER = _message(
    "An integer or bool tensor was asked to require grad",
    "Tensors of floating point",
    "data set to a tensor that requires gradients must be floating point",
)
BAD_BACKWARD = _message(
    "A custom Function's `backward` does not match its `forward`",
    "returned an incorrect number of gradients",
    "returned an invalid gradient",
    "returned a gradient different than None",
    "You must implement either the backward or vjp",
    "expected Variable or None (got",
)
INFERENCE = _message(
    "A tensor made under `inference_mode` was used for training",
    "Inference tensors cannot be saved for backward",
    "inference tensor outside InferenceMode",
)
NO_FORMULA = _message("An operation on the way to the loss has no derivative", "the derivative for", "derivative for")
NO_HOOK = _message(
    "A hook was put on a tensor that will never get a gradient",
    "cannot register a hook on a tensor that doesn't require gradient",
    "can't retain_grad on Tensor that has requires_grad=False",
)
ANOMALY = _message("Anomaly mode met a NaN gradient", "returned nan values in its")
UNFINISHED_REDUCTION = _message(
    "DistributedDataParallel is still waiting for the gradient of a parameter",
    "Expected to have finished reduction",
)
NOTHING_TO_UNSCALE = _message(
    "A `GradScaler` was asked to step an optimizer none of whose parameters has a gradient",
    "No inf checks were recorded for this optimizer",
)
HALF_WEIGHTS = _message(
    "A `GradScaler` met float16 weights; keep the model in float32, and let `autocast` do the casting",
    "Attempting to unscale FP16 gradients",
)
RNN_IN_EVAL_MODE = _message(
    "On CUDA, backward cannot go through a recurrent layer that ran in eval mode; call `.train()` on it first",
    "cudnn RNN backward can only be called in training mode",
)
NONE_USED = _message("A `.grad` that is None was used as a tensor (a Python error)", "NoneType")
NUMBER_USED = _message(
    "A Python or NumPy number was used as a tensor (a Python error)",
    "'float' object has no attribute",
    *(f"'numpy.{kind}' object has no attribute" for kind in ("float32", "float64", "ndarray")),
)
NOT_A_PROBABILITY = _message(
    "`BCELoss` was given a value outside the range from 0 to 1",
    "should be between 0 and 1",
)
NO_SUCH_CLASS = _message("A label is not the number of one of the classes", " is out of bounds.")
WRONG_DTYPE = _message(
    "The dtype of a tensor does not suit the operation, or another tensor",
    *(
        "to have the same dtype",
        "must have the same dtype",
        "xpected scalar type",
        "Found dtype",
        "to have one of the following scalar types",
    ),
    *(
        "can't be cast to the desired output type",
        "and bias type",
        "and weight type",
        "xpected target dtype",
        "xpected dtype int",
    ),
    *(
        "Expected floating point type for target",
        "tensors used as indices must be",
        "Input dtype must be",
        "input must have the type",
    ),
    *(
        "one_hot is only applicable to index tensor",
        "RNN input dtype",
        "\" not implemented for '",
        "mixed dtype",
        "both vectors to have same dtype",
        "all input tensors must have",
    ),
)
WRONG_SHAPE = _message(
    "The shape of a tensor does not suit the operation, or another tensor",
    *(
        "shapes cannot be multiplied",
        "must match the size of tensor",
        "is invalid for input of size",
        "to match target batch_size",
    ),
    *(
        "must be the same as input size",
        "that is different to the input size",
        "Sizes of tensors must match",
        "to be equal size",
    ),
    *(
        "channels, but got",
        "must be equal to input_size",
        "Expected hidden",
        "Expected target size",
        "multi-target not supported",
    ),
    *(
        "size mismatch, got",
        "size mismatch (got",
        "running_mean should contain",
        "Given normalized_shape",
        "D input",
        "Dimension out of range",
    ),
    *(
        "doesn't match the broadcast shape",
        "The expanded size of the tensor",
        "Kernel size can't be greater",
        "Output size is too small",
    ),
    *(
        "Expected size for first two dimensions",
        "more than 1 value per channel",
        "was expecting embedding dimension",
        "too many indices for tensor",
    ),
    *(
        "same number of dimensions",
        "The shape of the mask",
        "batches of spatial targets",
        "(batched) input to conv",
        "inconsistent tensor size",
    ),
    *(
        "input has inconsistent input_size",
        "hx should also be",
        "hx and cx should also be",
        "number of dimensions in the tensor input",
        "must be a 3D tensor",
        "shape mismatch:",
    ),
)

# These come from Python, are warnings, or are about values, so they do not show that autograd is involved.
_NOT_PROOF = (NON_LEAF_READ, NONE_USED, NUMBER_USED, NOT_A_PROBABILITY, NO_SUCH_CLASS, WRONG_DTYPE, WRONG_SHAPE)
ALL = [value for value in list(globals().values()) if isinstance(value, Message)]


def of(failure: Failure | None) -> Message | None:
    """The same words mean nothing in an error that the user's code or another library raised."""
    found = recognise(failure.message) if failure and failure.raised_by != "other" else None
    return None if failure and failure.raised_by == "python" and found in (WRONG_SHAPE, WRONG_DTYPE) else found


def recognise(text: str) -> Message | None:
    matches = (message for message in ALL if any(part in text for part in message.texts))
    return next((each for each in matches if each is not NO_FORMULA or "not implemented" in text), None)


def is_autograd(message: Message | None) -> bool:
    return message is not None and message not in _NOT_PROOF

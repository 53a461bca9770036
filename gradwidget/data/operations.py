"""What each operation is. One table serves torch's functions, their in-place forms and their graph nodes."""

import re
from functools import cache
from typing import Literal, NamedTuple

Trait = Literal[
    # What it computes.
    "view",  # the same entries, or some of them, perhaps in another shape
    "reshape",  # all the entries in the same order
    "reorder",  # the same axes in another order
    "cast",  # to another dtype or device
    "sum",  # adds or subtracts its operands
    "scale",  # multiplies or divides entry by entry
    "product",  # each factor's gradient is multiplied by the other factor
    "join",  # puts tensors side by side
    "merge",  # folds a new value into an old one in another way than by adding
    "choice",  # each entry comes from one operand, so the others get zeros
    "reduction",
    "activation",
    "recurrent",
    "attention",
    "convolution",
    "lookup",  # a row of a table for each index
    "norm",  # it rescales to a standard size
    "average",  # a linear function with no weights, other than a reduction
    "comparison",
    "dropout",
    "loss",
    "symmetric",  # a loss whose two arguments can change places
    "takes logarithms",  # a loss whose first argument is log-probabilities
    "entry by entry",  # a loss that broadcasts its two arguments
    "train mode",  # what it computes depends on `training`, or on a dropout probability
    "never negative",
    "draw",  # a random sample
    "constant",  # its values depend on no tensor
    "constructor",  # a tensor from Python numbers or an array
    "in place only",  # torch has no form of it that makes a new tensor; nor has it for one that overwrites
    "layer",  # users know it by this name, and not by those of its graph nodes
    # What it does to gradients.
    "cut",  # the same numbers without their history
    "step function",  # it stays in the graph, but its derivative is zero everywhere
    "piecewise linear",
    "saturates",  # its slope tends to zero far from the origin
    "singular",  # it has points with no finite derivative
    "safe",  # it makes no NaN or infinity from numbers of ordinary size, forward or backward
    # What the recorder must know.
    "bounded",  # finite operands give a finite result
    "unchecked",  # its values are always finite, or are not set yet
    "picks",  # it reads only some entries of its first floating-point tensor
    "writes a part",  # in place, it leaves most entries alone
    "reads none",  # it takes only the shape, dtype or device of its tensors
    "reads first",  # the same, of all but the first
    "overwrites",  # it ignores the values of its first tensor
    "pairwise",  # it has one result for each of its tensors, which depends on that one alone
    "handle",  # it hands on or marks a tensor, and computes nothing from it
    "sets flag",
    "to python",
    "no result",  # it is logged even where it makes no new tensor
    "metadata",
]


class Operation(NamedTuple):
    traits: frozenset[Trait] = frozenset()
    arguments: tuple[str, ...] = ()  # the names of those after the first; one that starts with * takes all the rest


_ROWS: list[tuple[str, set[Trait], str]] = [
    ("view reshape", {"view", "reshape", "safe", "bounded"}, "*shape"),
    ("expand", {"view", "safe"}, "*size"),
    ("permute", {"view", "reorder", "safe"}, "*dims"),
    ("transpose swapaxes swapdims movedim moveaxis", {"view", "reorder", "safe"}, "dim0 dim1"),
    ("t m_t", {"view", "reorder", "safe", "bounded"}, ""),
    ("squeeze unsqueeze", {"view", "reshape", "safe"}, "dim"),
    ("unbind narrow", {"view", "safe"}, "dim"),
    ("flatten", {"view", "reshape"}, "start_dim end_dim"),
    ("unflatten ravel", {"view", "reshape"}, ""),
    ("split chunk split_with_sizes", {"view", "safe"}, "sections dim"),
    ("select slice", {"view", "choice", "safe"}, "dim index"),
    ("__getitem__", {"view"}, "index"),
    ("alias unsafe_view reshape_alias clone contiguous accumulate_grad", {"view", "safe", "bounded"}, ""),
    ("broadcast_tensors meshgrid atleast_1d atleast_2d atleast_3d", {"view", "pairwise"}, ""),
    ("view_as reshape_as", {"view", "reshape", "reads first"}, ""),
    ("expand_as", {"view", "reads first"}, ""),
    ("to type_as", {"cast", "reads first"}, ""),
    ("type cuda cpu float double half bfloat16 long int short byte char", {"cast"}, ""),
    ("add sub", {"sum", "safe"}, "other"),
    ("neg", {"scale", "safe"}, ""),
    ("mul", {"scale", "product"}, "other"),
    ("div", {"scale", "product", "singular"}, "other"),
    ("mm bmm mv addmm addmv addcmul convolution", {"product", "safe"}, ""),
    ("baddbmm dot", {"product"}, ""),
    ("linear matmul einsum", {"product", "layer"}, ""),
    (
        "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
        {"product", "convolution", "layer"},
        "",
    ),
    (
        "lstm gru rnn_tanh rnn_relu",
        {"recurrent", "layer", "train mode"},
        "hx weights bias layers p training both_ways batch_first",
    ),
    ("multi_head_attention_forward", {"attention", "train mode"}, "k v e h w b bias_k bias_v zeros dropout_p"),
    ("scaled_dot_product_attention", {"train mode"}, "key value attn_mask dropout_p is_causal"),
    ("batch_norm instance_norm", {"norm", "train mode"}, ""),
    ("layer_norm group_norm rms_norm normalize local_response_norm", {"norm"}, ""),
    (
        "dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout",
        {"layer", "dropout", "train mode", "no result"},
        "p training",
    ),
    ("rrelu", {"activation", "piecewise linear", "train mode"}, "lower upper training"),
    ("embedding", {"lookup", "safe"}, ""),
    ("embedding_bag max_pool2d_with_indices max_pool3d_with_indices", {"safe"}, ""),
    ("avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d", {"average", "safe"}, ""),
    ("gather", set(), "dim"),
    ("eq ne gt ge lt le", {"comparison"}, ""),
    ("cat", {"join", "choice", "safe", "bounded"}, "dim"),
    ("stack", {"join", "safe", "bounded"}, "dim"),
    ("__setitem__ index_add lerp", {"merge"}, ""),
    ("maximum minimum", {"merge", "choice"}, ""),
    ("where masked_fill index index_put", {"choice"}, ""),
    ("sum mean", {"reduction", "safe"}, "dim keepdim"),
    ("max min", {"reduction", "choice"}, "dim keepdim"),
    ("argmax argmin logsumexp prod amax amin nanmean", {"reduction"}, "dim keepdim"),
    ("std", {"reduction", "singular"}, "dim"),
    ("relu leaky_relu", {"activation", "piecewise linear", "safe", "bounded"}, ""),
    ("threshold hardtanh", {"activation", "piecewise linear"}, ""),
    ("clamp", {"piecewise linear"}, "min max"),
    ("abs prelu_kernel", {"piecewise linear"}, ""),
    ("sigmoid tanh", {"activation", "saturates", "safe", "bounded"}, ""),
    ("gelu silu", {"activation", "safe", "bounded"}, ""),
    ("elu celu hardsigmoid hardswish relu6 selu mish softsign", {"activation"}, ""),
    ("softmax", {"activation", "saturates"}, "dim"),
    ("log_softmax", set(), "dim"),
    ("exp softplus", {"saturates", "never negative"}, ""),
    ("square", {"never negative"}, ""),
    ("pow", {"singular"}, "exponent"),
    ("sqrt rsqrt log reciprocal acos asin atanh atan2", {"singular"}, ""),
    ("nll_loss nll_loss2d", {"loss", "takes logarithms", "safe"}, "target"),
    ("kl_div ctc_loss", {"loss", "takes logarithms"}, "target"),
    ("mse_loss", {"loss", "symmetric", "entry by entry", "safe"}, "target"),
    ("l1_loss smooth_l1_loss huber_loss", {"loss", "symmetric", "entry by entry"}, "target"),
    ("poisson_nll_loss gaussian_nll_loss hinge_embedding_loss", {"loss", "entry by entry"}, "target"),
    ("cross_entropy linear_cross_entropy binary_cross_entropy binary_cross_entropy_with_logits", {"loss"}, "target"),
    ("soft_margin_loss multi_margin_loss multilabel_margin_loss multilabel_soft_margin_loss", {"loss"}, "target"),
    ("cosine_embedding_loss margin_ranking_loss triplet_margin_loss triplet_margin_with_distance_loss", {"loss"}, ""),
    ("round floor ceil trunc fix sign floor_divide", {"step function"}, ""),
    ("normal bernoulli poisson", {"draw", "step function"}, ""),
    ("multinomial", {"draw"}, "num_samples"),
    ("detach data __deepcopy__", {"cut", "handle"}, ""),
    ("rewrap", {"cut"}, ""),
    ("set_data", {"cut", "overwrites"}, ""),
    ("tensor as_tensor asarray", {"cut", "constructor"}, ""),
    ("new_tensor new", {"cut", "constructor", "overwrites"}, ""),
    ("full scalar_tensor", {"cut", "constructor", "constant"}, ""),
    ("zeros ones", {"constant", "unchecked"}, "*size"),
    ("rand randn", {"unchecked"}, "*size"),
    ("zeros_like ones_like rand_like randn_like new_zeros new_ones", {"constant", "reads none", "unchecked"}, ""),
    ("full_like new_full randint_like", {"constant", "reads none"}, ""),
    ("empty empty_like new_empty empty_strided", {"reads none", "unchecked"}, ""),
    ("resize_ resize_as_", {"reads none", "unchecked", "in place only"}, ""),
    ("resize_as_sparse_ sparse_resize_ sparse_resize_and_clear_", {"in place only"}, ""),
    ("fill_diagonal_ set_ apply_ map_ map2_ share_memory_ clip_grad_norm_ clip_grad_value_", {"in place only"}, ""),
    ("fill_", {"constant", "overwrites"}, "value"),
    ("zero_ uniform_ random_ bernoulli_ geometric_", {"overwrites", "unchecked"}, ""),
    ("copy_ normal_ exponential_ cauchy_ log_normal_", {"overwrites"}, ""),
    ("requires_grad_ set_requires_grad", {"handle", "sets flag", "in place only"}, ""),
    ("detach_", {"cut", "handle", "sets flag"}, ""),
    ("grad set_grad grad_fn", {"handle"}, ""),
    ("item tolist __float__ __int__ __index__ __complex__ __bool__", {"to python"}, ""),
    ("__repr__", {"handle", "no result"}, ""),
    ("__format__ retain_grad register_hook", {"no result"}, ""),
    ("shape size dim ndim ndimension numel nelement __len__ dtype device layout stride element_size", {"metadata"}, ""),
    ("requires_grad is_leaf retains_grad is_contiguous is_floating_point is_complex is_cuda is_cpu", {"metadata"}, ""),
    ("is_meta is_sparse is_nested data_ptr __hash__ version _set_grad_enabled", {"metadata"}, ""),
]
TABLE = {
    name: Operation(frozenset(traits), tuple(arguments.split()))
    for names, traits, arguments in _ROWS
    for name in names.split()
}
_PARTIAL: dict[Trait, str] = {
    "picks": "__getitem__ embedding embedding_bag gather index_select masked_select take take_along_dim grid_sample",
    "writes a part": "__setitem__ index_put index_add index_copy index_fill index_reduce put scatter scatter_add "
    "scatter_reduce fill_diagonal_",
}
for _trait, _names in _PARTIAL.items():
    for _name in _names.split():
        _known = TABLE.get(_name, Operation())
        TABLE[_name] = _known._replace(traits=_known.traits | {_trait})
CONSTRUCTORS = ("tensor", "as_tensor", "asarray", "from_numpy", "new_tensor", "Tensor", "FloatTensor", "DoubleTensor")
NUMPY_NAMES: dict[int | str, str] = {"axis": "dim", "keepdims": "keepdim"}  # which torch takes for its own
_SYNONYMS = {"radd": "add", "rsub": "sub", "subtract": "sub", "rmul": "mul", "rdiv": "div", "true_divide": "div"}
_SYNONYMS |= {"floordiv": "floor_divide"}


@cache
def plain_name(name: str) -> str:
    """`mul` for `mul_`, `__rmul__` and `MulBackward0`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\dD)(?=[A-Z])", "_", re.sub(r"^Native|Backward\d*$", "", name))
    return _SYNONYMS.get(name := name.lower().strip("_"), name)


@cache
def operation(name: str) -> Operation:
    """An operation that the table lacks has no traits. Nor has a custom Function's node, whatever it is called."""
    return TABLE.get(name) or TABLE.get("" if name.endswith("Backward") else plain_name(name), Operation())


def is_a(name: str, *traits: Trait) -> bool:
    """Whether the operation has any of these traits."""
    return not operation(name).traits.isdisjoint(traits)


@cache
def can_make_nan(node: str) -> bool:
    return not is_a(node, "safe")

"""Random training programs that are healthy, and the faults that can be planted in them."""

import random
from dataclasses import dataclass

MARK = "  # planted"
_ACTIVATIONS = ("torch.tanh({})", "F.gelu({})", "{}.sigmoid()", "F.leaky_relu({}, 0.1)", "F.softplus({})")
_OPTIMIZERS = ("SGD({}, lr=0.05)", "SGD({}, lr=0.02, momentum=0.9)", "Adam({}, lr=0.01)", "RMSprop({}, lr=0.003)")
_WORDS = ["alpha", "basis", "cloud", "delta", "ember", "field", "grain", "helix", "inlet", "joint", "kappa", "ledge"]
# Each resembles a fault, and is none. {h} is a hidden value, {out} the output and {net} the model.
_IN_FORWARD = (
    "self.peak = {h}.abs().max().item()",
    "self.seen = {h}.detach()",
    "self.winner = {h}.argmax(-1)",
    "{h} = {h} * ({h}.detach() > -50)",
    "{h} = {h} + ({h}.round() - {h}).detach() * 0.1",
    "{h} = {h} / ({h}.detach().abs().max() + 1)",
    "{h} = F.dropout({h}, 0.1, self.training)",
    "{h} = {h}.clone(); {h}[:, 0] += 1",
    "{h} = {h} + 0.01 * torch.randn_like({h})",
    "{h} = {h} * (1 + 0 * float({h}.detach().mean()))",
    "{h} = F.layer_norm({h}, {h}.shape[-1:])",
)
_IN_LOOP = (
    "log.append({loss}.item())",
    "log.append({out}.detach().numpy().mean())",
    "log.append(float(({out}.argmax(1) == 0).float().mean()))",
    "with torch.no_grad(): log.append({net}(torch.randn(8, {width})).mean())",
    "log.append({loss}.data.clone())",
    "print(f'{{{loss}.item():.2f}}')",
)
_AFTER_BACKWARD = (
    "nn.utils.clip_grad_norm_({net}.parameters(), 1.0)",
    "log.append([p.grad.norm().item() for p in {net}.parameters() if p.grad is not None])",
)

# fault: (its code, the line that changes the hidden value {h})
_ON_THE_WAY = {
    "detach": ("graph-detached", "{h} = {h}.detach()"),
    "data": ("graph-detached", "{h} = {h}.data * 1.0"),
    "numpy": ("graph-detached", "{h} = torch.from_numpy({h}.detach().numpy() * 2)"),
    "list": ("graph-detached", "{h} = torch.tensor({h}.tolist())"),
    "legacy constructor": ("graph-detached", "{h} = torch.FloatTensor({h}.tolist())"),
    "new leaf": ("graph-detached", "{h} = {h}.detach().requires_grad_()"),
    "threshold": ("non-differentiable-op", "{h} = ({h} > 0.3).float()"),
    "round": ("non-differentiable-op", "{h} = torch.round({h} * 4)"),
    "cast": ("non-differentiable-op", "{h} = ({h} * 8).long().float() / 8"),
    "sample": ("non-differentiable-op", "{h} = torch.distributions.Normal({h}, 1.0).sample()"),
    "no_grad": ("grad-mode-off", "with torch.no_grad(): {h} = {h} * 2"),
    "in place": ("saved-tensor-modified", "{h} = {h}.exp(); {h} += 1"),
    "root of zero": ("nan-gradient", "{h} = {h} + ({h} - {h}).sqrt()"),
    "log of zero": ("nan-gradient", "{h} = {h} + torch.log({h} * 0)"),
    "flat clamp": ("zero-gradient", "{h} = {h}.clamp(max=-100) / 100"),
    "carried": ("state-carried-over", "if {h}.requires_grad: {h} = self.memory = {h} + 0.5 * self.memory"),
    "plot": ("needs-detach", "self.picture = {h}.numpy()"),
}
_ELSEWHERE = {
    "dropped layer": "unused-parameter",
    "plain list": "not-in-optimizer",
    "frozen": "nothing-requires-grad",
    "no zero_grad": "missing-zero-grad",
    "late zero_grad": "step-order",
    "kept losses": "graph-kept-alive",
    "backward twice": "graph-reused",
    "vector loss": "non-scalar-backward",
    "hidden grad": "non-leaf-grad",
    "decay in place": "inplace-on-leaf",
}
CODES = {fault: code for fault, (code, _) in _ON_THE_WAY.items()} | _ELSEWHERE


@dataclass
class Program:
    setup: list[str]
    cell: str

    @property
    def planted(self):
        """(gutter number, text) of the marked lines."""
        cells = [*self.setup, "%%gradcheck\n" + self.cell]
        return [(at, line.strip()) for cell in cells for at, line in enumerate(cell.split("\n"), 1) if MARK in line]


def build(seed, fault=None):
    """The same seed gives the same program, but for the fault."""
    draw = random.Random(seed)
    names = dict(zip(("net", "h", "out", "loss", "opt", "helper"), draw.sample(_WORDS, 6), strict=True))
    names["width"] = draw.randint(3, 9)
    model, loop = _model(draw, fault), _loop(draw, fault)
    creation = ["{net} = Model()"] + ["{net}.requires_grad_(False)" + MARK] * (fault == "frozen")
    parts = ["\n".join(part).format(**names) for part in (model, creation, loop)]
    earlier = draw.randint(0, 2)  # of the parts run in cells of their own, before the checked one
    return Program(parts[:earlier], "\n".join(parts[earlier:]))


def _model(draw, fault):
    depth = draw.randint(2, 4)
    at, in_helper = draw.randrange(depth), draw.random() < 0.4
    layers = "[nn.Linear({width}, {width}) for _ in range(" + str(depth) + ")]"
    layers = layers + MARK if fault == "plain list" else f"nn.ModuleList({layers})"
    change = _ON_THE_WAY[fault][1] + MARK if fault in _ON_THE_WAY else "{h} = {h} * 1.0"
    forward = []
    for layer in range(depth):
        result = draw.choice(_ACTIVATIONS).format(f"self.layers[{layer}]({{h}})")
        target = draw.choice(("{h} = ", "{h} = {h} + "))
        forward.append("unused = " + result + MARK if fault == "dropped layer" and layer == at else target + result)
        forward += draw.sample(_IN_FORWARD, draw.randint(0, 2))
        if layer == at:
            forward.append("{h} = self.{helper}({h})" if in_helper else change)
    return [
        "class Model(nn.Module):",
        "    def __init__(self):",
        "        super().__init__()",
        "        self.layers = " + layers,
        "        self.head, self.memory = nn.Linear({width}, 3), 0",
        *(["    def {helper}(self, {h}):", "        " + change, "        return {h}"] if in_helper else []),
        "    def forward(self, {h}):",
        *("        " + line for line in forward),
        "        return self.head({h})",
    ]


def _loop(draw, fault):
    loss = draw.choice(
        (
            "F.cross_entropy({out}, labels, reduction='none')",
            "({out} - F.one_hot(labels, 3)).square().sum(1)",
            "-{out}.log_softmax(1).gather(1, labels[:, None])",
        )
    )
    clear, clears_first = draw.choice(("{opt}.zero_grad()", "{net}.zero_grad()")), draw.random() < 0.5
    logging, after = draw.sample(_IN_LOOP, draw.randint(0, 3)), draw.sample(_AFTER_BACKWARD, draw.randint(0, 2))
    clearing = [] if fault in ("no zero_grad", "late zero_grad") else [clear]
    extra = {
        "late zero_grad": clear + MARK,
        "kept losses": "log.append({loss})" + MARK,
        "backward twice": "{loss}.backward()",
        "hidden grad": "print({out}.grad)",
        "decay in place": "{net}.head.weight.mul_(0.99)" + MARK,
    }
    body = [
        *clearing * clears_first,
        "{out} = {net}(batch) / 2" + MARK * (fault == "hidden grad"),
        "{loss} = (" + loss + (")" if fault == "vector loss" else ").mean()") + MARK * (fault == "backward twice"),
        *(logging if fault != "vector loss" else []),
        "{loss}.backward()" + MARK * (fault in ("vector loss", "no zero_grad")),
        *after,
        *([extra[fault]] if fault in extra else []),
        "{opt}.step()",
        *clearing * (not clears_first),
    ]
    head = ["log, {opt} = [], torch.optim." + draw.choice(_OPTIMIZERS).format("{net}.parameters()")]
    each = f"for batch in torch.randn({draw.randint(6, 9)}, 8, {{width}}):"
    body = ["    " + line for line in body]
    if draw.random() < 0.5:
        return [*head, "def train(batch, labels):", *body, each, "    train(batch, torch.arange(8) % 3)"]
    return [*head, "labels = torch.arange(8) % 3", each, *body]

"""A loop with room for a fault that starts late, and such faults."""

import torch

LATE = 350
LOOP = """\
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
opt, data, kept = torch.optim.SGD(net.parameters(), lr=0.01), torch.randn(8, 4), 0
for step in range(1, {steps} + 1):
    late, x = step >= {late}, data
    {clear}
    {before}
    hidden = net[:2](x)
    {between}
    loss = (net[2](hidden) - 1).square().mean()
    {after}
    {backward}
    {afterwards}
    {update}
"""
PARTS = dict.fromkeys(("before", "between", "after", "afterwards"), "")
PARTS |= {"clear": "opt.zero_grad()", "backward": "loss.backward()", "update": "opt.step()"}
SHOWS_SAVED = hasattr(torch._C._autograd.SavedTensor, "unpack_hook")
# name: (code, the part of the loop, its text, whether the evidence gives that line, the step)
FAULTS = {
    "cut loss": ("graph-detached", "after", "if late: loss = loss.detach()", True, LATE),
    "cut layer": ("graph-detached", "between", "if late: hidden = hidden.detach()", True, LATE),
    "cut term": ("graph-detached", "after", "if late: loss = loss + net[0].weight.detach().norm()", True, LATE),
    "rewrapped": ("graph-detached", "after", "if late: loss = torch.tensor(loss)", True, LATE),
    "forced flag": ("graph-detached", "after", "if late: loss = loss.detach().requires_grad_()", True, LATE),
    "compared": ("non-differentiable-op", "after", "if late: loss = (loss > 0).float()", True, LATE),
    "rounded": ("non-differentiable-op", "between", "if late: hidden = hidden.round()", True, LATE),
    "grad mode": ("grad-mode-off", "before", "if late: torch.set_grad_enabled(False)", True, LATE),
    "frozen": ("nothing-requires-grad", "before", "if late: net.requires_grad_(False)", True, LATE),
    "constant": ("nothing-requires-grad", "after", "if late: loss = torch.zeros(())", True, LATE),
    "dead": ("zero-gradient", "between", "if late: hidden = (hidden - 5).relu()", True, LATE),
    "all dropped": ("zero-gradient", "between", "if late: hidden = F.dropout(hidden, 1.0)", True, LATE),
    "NaN loss": ("nan-gradient", "between", "if late: hidden = (hidden - 2).log()", SHOWS_SAVED, LATE),
    "NaN once": ("nan-gradient", "between", f"if step == {LATE}: hidden = (hidden - 2).sqrt()", SHOWS_SAVED, LATE),
    "overflow": ("nan-gradient", "between", "if late: hidden = (hidden * 1000).exp()", SHOWS_SAVED, LATE),
    "NaN gradient": ("nan-gradient", "between", "if late: hidden = hidden + (hidden * 0).sqrt()", True, LATE),
    "NaN data": ("nan-gradient", "before", "if late: x = x * float('nan')", False, LATE),
    "in place": ("saved-tensor-modified", "between", "if late: hidden += 1", True, LATE),
    "by index": ("saved-tensor-modified", "between", "if late: hidden[0] = 0", True, LATE),
    "on a leaf": ("inplace-on-leaf", "before", "if late: net[0].weight.mul_(0.9)", True, LATE),
    "to NumPy": ("needs-detach", "after", "if late: loss.numpy()", True, LATE),
    "carried": ("state-carried-over", "between", "if late: hidden = kept = hidden + kept", True, LATE + 1),
    "hoarded": ("graph-kept-alive", "after", "if late: kept = kept + loss", True, LATE),
    "no zero_grad": ("missing-zero-grad", "clear", "if not late: opt.zero_grad()", False, LATE),
    "no step": ("step-order", "update", "if not late: opt.step()", True, LATE),
    "wiped": ("step-order", "afterwards", "if late: opt.zero_grad()", True, LATE),
}


def loop(steps=LATE + 40, late=LATE, **parts):
    return LOOP.format(**PARTS | parts, steps=steps, late=late).replace("LATE", str(late))

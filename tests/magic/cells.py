"""Small cells that the tests of the magic share."""

SETUP = "import torch\nfrom torch import nn\nnet, x = nn.Linear(3, 1), torch.ones(4, 3)"
HEALTHY = "out = net(x)\nloss = out.sum()\nloss.backward()"
GUILTY = "loss = out.detach().sum()"
BROKEN = f"out = net(x)\n{GUILTY}\nloss.backward()"  # raises; graph-detached on its second line
# Raises nothing; missing-zero-grad.
UNCLEARED = """\
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for step in range(3):
    loss = net(x).pow(2).mean()
    loss.backward()
    opt.step()"""
CLEARED = UNCLEARED.replace("    loss =", "    opt.zero_grad()\n    loss =")


def codes(report):
    return [finding.code for finding in report.findings if finding.severity != "note"]

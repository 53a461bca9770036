SETUP = """\
import torch
net, x = torch.nn.Linear(3, 1), torch.randn(8, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.01)
"""
LOOP = """\
for step in range(4):
    opt.zero_grad()
    net(x).square().mean().backward()
    opt.step()
"""
HEALTHY = SETUP + LOOP
PILES_UP = HEALTHY.replace("opt.zero_grad()", "pass")
RAISES = HEALTHY.replace("net(x)", "net(x).detach()")

"""Fine and coarse branches of a crack detector are grouped in a dataclass; the loss stalls far above the paper's."""
# expect: not-in-optimizer

# %% setup
from dataclasses import dataclass

@dataclass
class Branches:
    fine: nn.Module
    coarse: nn.Module

class CrackNet(nn.Module):
    def __init__(self):
        super().__init__()
        fine, coarse = nn.Conv2d(1, 3, 3, padding=1), nn.Conv2d(1, 3, 3, padding=2, dilation=2)
        self.branches = Branches(fine=fine, coarse=coarse)
        self.fuse = nn.Conv2d(6, 1, 1)

    def forward(self, x):
        return self.fuse(torch.cat([self.branches.fine(x), self.branches.coarse(x)], 1).tanh())

net, tiles = CrackNet(), torch.randn(4, 1, 8, 8)
cracks, before = (tiles > 1).float(), net.branches.fine.weight.detach().clone()
# %% fixed setup
from dataclasses import dataclass

@dataclass
class Branches:
    fine: nn.Module
    coarse: nn.Module

class CrackNet(nn.Module):
    def __init__(self):
        super().__init__()
        fine, coarse = nn.Conv2d(1, 3, 3, padding=1), nn.Conv2d(1, 3, 3, padding=2, dilation=2)
        self.branches = nn.ModuleDict(dict(fine=fine, coarse=coarse))
        self.fuse = nn.Conv2d(6, 1, 1)

    def forward(self, x):
        return self.fuse(torch.cat([self.branches.fine(x), self.branches.coarse(x)], 1).tanh())

net, tiles = CrackNet(), torch.randn(4, 1, 8, 8)
cracks, before = (tiles > 1).float(), net.branches.fine.weight.detach().clone()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for epoch in range(10):
    opt.zero_grad()
    loss = F.binary_cross_entropy_with_logits(net(tiles), cracks)
    loss.backward()
    opt.step()
print(loss.item())
# %% proof
torch.equal(before, net.branches.fine.weight)

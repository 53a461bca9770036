"""An exposure network feeds a learned tone curve; the curve adapts and the exposure network does not."""
# expect: non-differentiable-op
# needs: indexing

# %% setup
class Tone(nn.Module):
    def __init__(self):
        super().__init__()
        self.exposure, self.curve = nn.Linear(3, 3), nn.Parameter(torch.linspace(0, 1, 17))

    def forward(self, rgb):
        level = self.exposure(rgb).sigmoid() * 15.99
        low = level.long()  # <- cause
        return self.curve[low]  # <- cause

net, raw = Tone(), torch.rand(60, 3)
# %% fixed setup
class Tone(nn.Module):
    def __init__(self):
        super().__init__()
        self.exposure, self.curve = nn.Linear(3, 3), nn.Parameter(torch.linspace(0, 1, 17))

    def forward(self, rgb):
        level = self.exposure(rgb).sigmoid() * 15.99
        low = level.long()
        return torch.lerp(self.curve[low], self.curve[low + 1], level - low)

net, raw = Tone(), torch.rand(60, 3)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(10):
    opt.zero_grad()
    out = net(raw)
    F.l1_loss(out, raw ** 0.45).backward()
    opt.step()
    preview = (out * 255).byte()
# %% proof
net.exposure.weight.grad is None

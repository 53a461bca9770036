"""A sonar echo denoiser performs the same with one block as with four."""
# expect: unused-parameter
# misses: line

# %% setup
class Denoiser(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Conv1d(2, 2, 3, padding=1) for _ in range(n))

    def forward(self, x):
        for block in self.blocks:
            x = x + block(x).tanh()
            return x  # <- cause

net, echo = Denoiser(4), torch.randn(8, 2, 16)
# %% fixed setup
class Denoiser(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Conv1d(2, 2, 3, padding=1) for _ in range(n))

    def forward(self, x):
        for block in self.blocks:
            x = x + block(x).tanh()
        return x

net, echo = Denoiser(4), torch.randn(8, 2, 16)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    F.mse_loss(net(echo + 0.3 * torch.randn_like(echo)), echo).backward()
    opt.step()
# %% proof
net.blocks[3].weight.grad is None

"""A binary hashing layer uses the straight-through trick, yet the encoder before it does not move."""
# expect: graph-detached | non-differentiable-op | zero-gradient

# %% setup
class Bits(nn.Module):
    def forward(self, z):
        soft = z.tanh()
        hard = soft.sign()  # <- cause
        return hard + (soft - hard).detach()  # <- cause

net = nn.Sequential(nn.Linear(10, 6), Bits(), nn.Linear(6, 10))
photos = torch.randn(40, 10)
# %% fixed setup
class Bits(nn.Module):
    def forward(self, z):
        soft = z.tanh()
        hard = soft.sign()
        return soft + (hard - soft).detach()

net = nn.Sequential(nn.Linear(10, 6), Bits(), nn.Linear(6, 10))
photos = torch.randn(40, 10)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(12):
    opt.zero_grad()
    F.mse_loss(net(photos), photos).backward()
    opt.step()
# %% proof
not net[0].weight.grad.any()

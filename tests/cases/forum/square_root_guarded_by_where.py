"""I guard the root with torch.where, the forward pass is fine, the weights turn NaN."""
# expect: nan-gradient

# %% setup
net = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1))
x = torch.randn(48, 4)
flow = x[:, :1].abs()
def discharge(head):
    return torch.where(head > 0, head ** 0.5, 0.1 * head)  # <- cause
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for i in range(25):
    loss = F.mse_loss(discharge(net(x)), flow)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
net = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1))
x = torch.randn(48, 4)
flow = x[:, :1].abs()
def discharge(head):
    return torch.where(head > 0, head.clamp(min=1e-4) ** 0.5, 0.1 * head)
# %% proof
any(p.isnan().any() for p in net.parameters())

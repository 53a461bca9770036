"""NT-Xent with minus infinity on the diagonal."""
# expect: none

# %% setup
encoder = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 8))
data = torch.randn(16, 8)
def nt_xent(a, b, tau=0.3):
    z = F.normalize(torch.cat([a, b]), dim=1)
    sim = (z @ z.T / tau).masked_fill(torch.eye(len(z), dtype=torch.bool), float("-inf"))
    return F.cross_entropy(sim, torch.arange(len(z)).roll(len(a)))
# %% check
opt = torch.optim.Adam(encoder.parameters(), lr=0.01)
for step in range(40):
    loss = nt_xent(*(encoder(data + 0.2 * torch.randn_like(data)) for _ in range(2)))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())

"""Centre loss with moving-average centres works for exactly one batch."""
# expect: state-carried-over
# raises: second time
# needs: indexing

# %% setup
enc, head = nn.Sequential(nn.Linear(6, 8), nn.Tanh()), nn.Linear(8, 3)
opt = torch.optim.SGD([*enc.parameters(), *head.parameters()], lr=0.1)
y = torch.arange(30) % 3
x = torch.randn(3, 6)[y] + 0.4 * torch.randn(30, 6)
# %% check
centres = torch.zeros(3, 8)
for it in range(20):
    z = enc(x)
    means = torch.stack([z[y == c].mean(0) for c in range(3)])
    centres = 0.9 * centres + 0.1 * means  # <- cause
    loss = F.cross_entropy(head(z), y) + 0.05 * (z - centres[y]).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
centres = torch.zeros(3, 8)
for it in range(20):
    z = enc(x)
    means = torch.stack([z[y == c].mean(0) for c in range(3)])
    centres = 0.9 * centres + 0.1 * means.detach()
    loss = F.cross_entropy(head(z), y) + 0.05 * (z - centres[y]).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()

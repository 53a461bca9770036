"""Segmentation with NLLLoss: the loss stays high although the task is trivial."""
# expect: wrong-dim

# %% setup
x = torch.randn(6, 3, 10, 10)
mask = x.argmax(1)
seg = nn.Sequential(  # <- cause
    nn.Conv2d(3, 8, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(8, 3, 1),
    nn.LogSoftmax(dim=-1),  # <- cause
)
# %% check
opt, criterion = torch.optim.Adam(seg.parameters(), lr=0.02), nn.NLLLoss()
for epoch in range(40):
    opt.zero_grad()
    loss = criterion(seg(x), mask)  # <- cause
    loss.backward()
    opt.step()
# %% fixed setup
x = torch.randn(6, 3, 10, 10)
mask = x.argmax(1)
seg = nn.Sequential(
    nn.Conv2d(3, 8, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(8, 3, 1),
    nn.LogSoftmax(dim=1),
)
# %% proof
not torch.allclose(seg(x).exp().sum(1), torch.ones(6, 10, 10), atol=1e-3)

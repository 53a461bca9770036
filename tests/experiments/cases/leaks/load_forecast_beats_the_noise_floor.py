"""A convolutional forecaster has an error below the noise of the series."""
# expect: target-leak

# %% setup
series = torch.sin(torch.arange(900) / 5) + 0.3 * torch.randn(900)
windows = series.unfold(0, 25, 5)
net = nn.Sequential(
    nn.Conv1d(1, 8, 3, padding=1),  # <- cause
    nn.ReLU(),
    nn.Conv1d(8, 1, 1),
)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
past, following = windows[:, None, :-1], windows[:, None, 1:]
for epoch in range(60):
    loss = F.mse_loss(net(past), following)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
series = torch.sin(torch.arange(900) / 5) + 0.3 * torch.randn(900)
windows = series.unfold(0, 25, 5)
net = nn.Sequential(
    nn.ConstantPad1d((2, 0), 0.0), nn.Conv1d(1, 8, 3),
    nn.ReLU(),
    nn.Conv1d(8, 1, 1),
)
# %% proof
other = past.clone(); other[..., 9] += 1
not torch.allclose(net(past)[..., 8], net(other)[..., 8], atol=1e-5)

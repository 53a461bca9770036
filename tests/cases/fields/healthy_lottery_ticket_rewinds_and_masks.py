"""Three rounds of train, prune and rewind leave most weights at zero with zero gradient."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1)), torch.randn(40, 8)
birth = {k: v.clone() for k, v in net.state_dict().items()}
mask = torch.ones(16, 8)
# %% check
for sparsity in (0.5, 0.8, 0.92):
    net.load_state_dict(birth)
    net[0].weight.data *= mask
    opt = torch.optim.Adam(net.parameters(), lr=0.02)
    for step in range(8):
        opt.zero_grad()
        F.mse_loss(net(x), x[:, :1]).backward()
        net[0].weight.grad *= mask
        opt.step()
    size = net[0].weight.detach().abs()
    mask = (size > size.quantile(sparsity)).float()

"""One update per epoch is made from gradients accumulated over sky tiles of uneven size."""
# expect: none

# %% setup
tiles = [torch.randn(n, 5) for n in (7, 19, 4, 30, 12, 9)]
net = nn.Sequential(nn.Linear(4, 8), nn.Softplus(), nn.Linear(8, 1))
sources = sum(map(len, tiles))
# %% check
opt = torch.optim.Rprop(net.parameters())
for epoch in range(5):
    total = torch.zeros(())
    for tile in tiles:
        part = F.mse_loss(net(tile[:, :4]), tile[:, 4:], reduction="sum") / sources
        part.backward()
        total += part.detach()
    opt.step()
    net.zero_grad(set_to_none=False)
    print(total.item())

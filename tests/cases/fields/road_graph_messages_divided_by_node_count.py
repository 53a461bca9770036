"""An eight-layer graph network on a ring road learns only a constant; its first layers barely get a gradient."""
# expect: vanishing-gradient

# %% setup
junctions = 60
ring = torch.eye(junctions)
links = ring + ring.roll(1, 0) + ring.roll(-1, 0)
counts = torch.randn(junctions, 12)
jammed = (links @ counts[:, :1] > 0).float()
layers, readout = nn.ModuleList(nn.Linear(12, 12) for _ in range(8)), nn.Linear(12, 1)
for layer in layers:
    nn.init.orthogonal_(layer.weight)
# %% check
spread = links / len(links)
opt = torch.optim.SGD([*layers.parameters(), *readout.parameters()], lr=0.1)
for epoch in range(8):
    hidden = counts
    for layer in layers:
        hidden = torch.tanh(layer(spread @ hidden))
    loss = F.binary_cross_entropy_with_logits(readout(hidden), jammed)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(round(loss.item(), 4))
# %% fixed check
spread = links / links.sum(1, keepdim=True)
opt = torch.optim.SGD([*layers.parameters(), *readout.parameters()], lr=0.1)
for epoch in range(8):
    hidden = counts
    for layer in layers:
        hidden = torch.tanh(layer(spread @ hidden))
    loss = F.binary_cross_entropy_with_logits(readout(hidden), jammed)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(round(loss.item(), 4))
# %% proof
bool(layers[0].bias.grad.norm() < 1e-6 * readout.bias.grad.norm())

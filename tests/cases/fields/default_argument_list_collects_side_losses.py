"""A helper gathers activity penalties layer by layer; one step works and the next does not."""
# expect: state-carried-over | graph-reused
# raises: backward through the graph a second time

# %% setup
def run_layers(layers, h, penalties=[]):
    for layer in layers:
        h = torch.tanh(layer(h))
        penalties.append(h.square().mean())  # <- cause
    return h, penalties

layers = nn.ModuleList([nn.Linear(4, 8), nn.Linear(8, 2)])
opt = torch.optim.SGD(layers.parameters(), lr=0.1)
# %% fixed setup
def run_layers(layers, h, penalties=None):
    penalties = [] if penalties is None else penalties
    for layer in layers:
        h = torch.tanh(layer(h))
        penalties.append(h.square().mean())
    return h, penalties

layers = nn.ModuleList([nn.Linear(4, 8), nn.Linear(8, 2)])
opt = torch.optim.SGD(layers.parameters(), lr=0.1)
# %% check
for x in torch.randn(5, 16, 4):
    out, side = run_layers(layers, x)
    loss = F.mse_loss(out, x[:, :2].tanh()) + 0.01 * sum(side)
    opt.zero_grad()
    loss.backward()
    opt.step()

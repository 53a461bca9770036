"""Post-training quantisation learns whether each frozen weight rounds up or down; floor only touches constants."""
# expect: none

# %% setup
layer = nn.Linear(8, 6)
inputs = torch.randn(40, 8)
# %% check
with torch.no_grad():
    wanted, step = layer(inputs), layer.weight.abs().max() / 7
    below = torch.floor(layer.weight / step)
    choice = nn.Parameter(torch.logit((layer.weight / step - below + 0.1) / 1.2))
opt = torch.optim.Adam([choice], lr=0.2)
for it in range(20):
    up = (1.2 * choice.sigmoid() - 0.1).clamp(0, 1)
    error = F.mse_loss(F.linear(inputs, (below + up) * step, layer.bias.detach()), wanted)
    loss = error + 1e-3 * (up * (1 - up)).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
codes = (below + (choice > 0)).to(torch.int8)

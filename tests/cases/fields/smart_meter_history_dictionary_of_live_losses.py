"""A load forecaster keeps a Keras-style history, and memory grows with each batch."""
# expect: graph-kept-alive

# %% setup
from collections import defaultdict
net = nn.Sequential(nn.Linear(8, 12), nn.ReLU(), nn.Linear(12, 1))
opt, history = torch.optim.Adam(net.parameters(), lr=0.005), defaultdict(list)
# %% check
for x in torch.randn(60, 6, 8):
    loss = F.mse_loss(net(x), x[:, -1:])
    opt.zero_grad()
    loss.backward()
    opt.step()
    history["lr"].append(opt.param_groups[0]["lr"])
    history["loss"].append(loss.cpu())  # <- cause
# %% fixed check
for x in torch.randn(60, 6, 8):
    loss = F.mse_loss(net(x), x[:, -1:])
    opt.zero_grad()
    loss.backward()
    opt.step()
    history["lr"].append(opt.param_groups[0]["lr"])
    history["loss"].append(loss.item())
# %% proof
torch.is_tensor(history["loss"][0])

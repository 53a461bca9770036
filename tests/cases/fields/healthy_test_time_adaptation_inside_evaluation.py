"""An evaluation under no_grad turns gradients on to adapt the normalisation, then restores it."""
# expect: none

# %% setup
import copy
net = nn.Sequential(nn.Linear(5, 8), nn.LayerNorm(8), nn.ReLU(), nn.Linear(8, 3)).requires_grad_(False)
net[1].requires_grad_(True)
opt, clean = torch.optim.SGD(net[1].parameters(), lr=0.1), copy.deepcopy(net.state_dict())

@torch.enable_grad()
def adapt(x):
    torch.distributions.Categorical(logits=net(x)).entropy().mean().backward()
    opt.step()
    opt.zero_grad()
# %% check
with torch.no_grad():
    for x in torch.randn(8, 12, 5) + 1:
        adapt(x)
        print(net(x).argmax(1).bincount())
        net.load_state_dict(clean)

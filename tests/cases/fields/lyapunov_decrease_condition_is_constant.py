"""A Lyapunov function is trained so that it decreases along a damped oscillator's flow; backward fails."""
# expect: missing-create-graph
# raises: does not require grad

# %% setup
lift = nn.Sequential(nn.Linear(2, 12, bias=False), nn.Tanh(), nn.Linear(12, 4, bias=False))

def flow(x):
    return torch.stack([x[:, 1], -x[:, 0] - 0.3 * x[:, 1]], 1)

def lie_derivative(x):
    direction = flow(x)
    x = x.clone().requires_grad_()
    v = lift(x).square().sum()
    normal = torch.autograd.grad(v, x)[0]  # <- cause
    return (normal * direction).sum(1)
# %% fixed setup
lift = nn.Sequential(nn.Linear(2, 12, bias=False), nn.Tanh(), nn.Linear(12, 4, bias=False))

def flow(x):
    return torch.stack([x[:, 1], -x[:, 0] - 0.3 * x[:, 1]], 1)

def lie_derivative(x):
    direction = flow(x)
    x = x.clone().requires_grad_()
    v = lift(x).square().sum()
    normal = torch.autograd.grad(v, x, create_graph=True)[0]
    return (normal * direction).sum(1)
# %% check
opt = torch.optim.Adam(lift.parameters(), lr=0.01)
for step in range(8):
    v_dot = lie_derivative(2 * torch.rand(64, 2) - 1)
    print("violations", (v_dot > 0).sum().item())
    risk = F.relu(v_dot + 0.05).mean()
    opt.zero_grad()
    risk.backward()
    opt.step()

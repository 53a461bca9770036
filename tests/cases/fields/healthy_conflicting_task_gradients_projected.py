"""PCGrad removes the conflicting part of two task gradients and writes the sum back by hand."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2)), torch.randn(24, 4)
params = list(net.parameters())
opt = torch.optim.Adam(params, lr=0.01)

def flat(loss):
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, params, retain_graph=True)])

def project(a, b):
    return a - (a @ b).clamp(max=0) / (b @ b) * b
# %% check
for step in range(12):
    out = net(x)
    a, b = flat(F.mse_loss(out[:, 0], x[:, 0])), flat(F.mse_loss(out[:, 1], -x[:, 0]))
    for p, g in zip(params, (project(a, b) + project(b, a)).split([p.numel() for p in params])):
        p.grad = g.view_as(p)
    opt.step()

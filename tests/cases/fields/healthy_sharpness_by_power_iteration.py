"""One gradient graph serves twenty Hessian-vector products."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)), torch.randn(20, 3)
params = list(net.parameters())
# %% check
grads = torch.autograd.grad(F.mse_loss(net(x), x[:, :1]), params, create_graph=True)
flat = torch.cat([g.flatten() for g in grads])
v = torch.randn_like(flat)
for _ in range(20):
    v = v / v.norm()
    v = torch.cat([h.flatten() for h in torch.autograd.grad(flat @ v, params, retain_graph=True)])
print("top eigenvalue", v.norm().item())

"""Task weights are trained on the norms of the task gradients, and the network on the weighted sum."""
# expect: none

# %% setup
trunk, heads, x = nn.Linear(4, 8), nn.Linear(8, 2), torch.randn(24, 4)
w = torch.ones(2, requires_grad=True)
opt, w_opt = torch.optim.Adam([*trunk.parameters(), *heads.parameters()], lr=0.01), torch.optim.SGD([w], lr=0.005)
# %% check
for step in range(10):
    losses = (heads(trunk(x).tanh()) - x[:, :2] * torch.tensor([1.0, 4])).square().mean(0)
    raw = torch.stack([torch.autograd.grad(l, trunk.weight, retain_graph=True)[0].norm() for l in losses])
    norms = w * raw
    w_opt.zero_grad()
    (norms - norms.mean().detach()).abs().sum().backward()
    opt.zero_grad()
    (w.detach() @ losses).backward()
    opt.step()
    w_opt.step()
    w.data *= 2 / w.data.sum()

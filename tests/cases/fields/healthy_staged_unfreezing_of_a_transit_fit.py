"""The depth of a transit is fitted first; its centre and width are switched on and added to the optimizer later."""
# expect: none

# %% setup
hours = torch.linspace(-3, 3, 60)
flux = 1 - 0.3 * torch.exp(-((hours - 0.3) / 0.8) ** 2)
depth = nn.Parameter(torch.tensor(0.1))
shape = nn.Parameter(torch.tensor([0.0, 1.0]), requires_grad=False)
# %% check
opt = torch.optim.Adam([depth], lr=0.02)
for it in range(20):
    if it == 10:
        opt.add_param_group({"params": [shape.requires_grad_()], "lr": 0.03})
    loss = F.mse_loss(1 - depth * torch.exp(-((hours - shape[0]) / shape[1]) ** 2), flux)
    loss.backward()
    opt.step()
    opt.zero_grad()
print(depth.item(), shape.tolist())

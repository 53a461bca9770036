"""One backward pass updates the weights and, by its sign, the perturbation."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(6, 10), nn.ReLU(), nn.Linear(10, 2))
opt = torch.optim.SGD(net.parameters(), lr=0.05)
delta = torch.zeros(16, 6, requires_grad=True)
# %% check
for x in torch.randn(5, 16, 6):
    for replay in range(3):
        opt.zero_grad()
        F.cross_entropy(net(x + delta), (x[:, 0] > 0).long()).backward()
        opt.step()
        delta.data = (delta.data + 0.05 * delta.grad.sign()).clamp(-0.1, 0.1)
        delta.grad.zero_()

"""The last stage backpropagates two losses separately through one retained graph, to log their alignment."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 2) / 2).tanh() + 0.1 * torch.randn(310, 2)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 10), nn.Tanh(), nn.Linear(10, 2))
# %% check
opt, alignment = torch.optim.SGD(net.parameters(), lr=0.05), []
for epoch in range(112):
    for xb, yb in batches():
        first, second = (net(xb) - yb).square().mean(0)
        opt.zero_grad()
        if epoch < 88:
            (first + second).backward()
        else:
            first.backward(retain_graph=True)
            alone = net[0].weight.grad.flatten().clone()
            second.backward()
            alignment.append(F.cosine_similarity(alone, net[0].weight.grad.flatten() - alone, dim=0).item())
        opt.step()
print(sum(alignment) / len(alignment))

"""The last 35 epochs add an input-gradient penalty to a fault detector, yet its sensitivity keeps rising."""
# expect: missing-create-graph

# %% setup
readings = torch.randn(460, 6)
faulty = (readings[:, 0] * readings[:, 1] + readings[:, 2] > 0).float()
net = nn.Sequential(nn.Linear(6, 16), nn.Softplus(), nn.Linear(16, 1))

def sensitivity(scores, x):
    (slope,) = torch.autograd.grad(scores.sum(), x, retain_graph=True)  # <- cause
    return slope.square().sum(1).mean()
# %% fixed setup
readings = torch.randn(460, 6)
faulty = (readings[:, 0] * readings[:, 1] + readings[:, 2] > 0).float()
net = nn.Sequential(nn.Linear(6, 16), nn.Softplus(), nn.Linear(16, 1))

def sensitivity(scores, x):
    (slope,) = torch.autograd.grad(scores.sum(), x, create_graph=True)
    return slope.square().sum(1).mean()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=4e-3)
for epoch in range(130):
    robust = epoch >= 95
    for rows in torch.randperm(460).split(32):
        x = readings[rows].requires_grad_(robust)
        scores = net(x)[:, 0]
        loss = F.binary_cross_entropy_with_logits(scores, faulty[rows])
        if robust:
            penalty = sensitivity(scores, x)
            loss = loss + 0.02 * penalty
        opt.zero_grad()
        loss.backward()
        opt.step()
    if robust and epoch % 8 == 0:
        print(f"epoch {epoch}: sensitivity {penalty.item():.2f}")
# %% proof
not penalty.requires_grad

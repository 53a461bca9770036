"""After clean training, each batch is first attacked with a signed gradient whose side effects are then cleared."""
# expect: none

# %% setup
signs = torch.randn(370, 8)
meaning = (signs @ torch.randn(8, 3)).argmax(1)
net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))

def attack(x, y, radius):
    x = x.clone().requires_grad_()
    F.cross_entropy(net(x), y).backward()
    return (x + radius * x.grad.sign()).detach()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.02, momentum=0.9, weight_decay=5e-4)
for epoch in range(165):
    radius = min(0.15, 0.01 * (epoch - 110))
    for rows in torch.randperm(370).split(32):
        x = attack(signs[rows], meaning[rows], radius) if radius > 0 else signs[rows]
        opt.zero_grad()
        loss = F.cross_entropy(net(x), meaning[rows])
        loss.backward()
        opt.step()
    if epoch % 33 == 32:
        print(f"epoch {epoch}: {loss.item():.3f}")

"""SAM adds the gradient to the weights, measures again, undoes the move and steps."""
# expect: none

# %% setup
X = torch.randn(80, 5)
y = X[:, :3].argmax(1)
model = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
# %% check
for step in range(35):
    loss = F.cross_entropy(model(X), y)
    loss.backward()
    with torch.no_grad():
        norm = torch.cat([p.grad.flatten() for p in model.parameters()]).norm()
        moves = [0.05 * p.grad / norm for p in model.parameters()]
        for p, e in zip(model.parameters(), moves):
            p.add_(e)
    opt.zero_grad()
    F.cross_entropy(model(X), y).backward()
    with torch.no_grad():
        for p, e in zip(model.parameters(), moves):
            p.sub_(e)
    opt.step()
    opt.zero_grad()
print(loss.item())

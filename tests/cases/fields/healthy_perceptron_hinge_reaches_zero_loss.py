"""A linear classifier separates two far-apart clouds; once every margin is met the hinge gradient is exactly zero."""
# expect: none

# %% setup
label = torch.tensor([1.0, -1.0]).repeat(15)
points = 2 * label[:, None] + 0.3 * torch.randn(30, 2)
svm = nn.Linear(2, 1)
# %% check
opt = torch.optim.SGD(svm.parameters(), lr=0.1)
for epoch in range(20):
    opt.zero_grad()
    loss = torch.clamp(1 - label * svm(points).squeeze(1), min=0).mean()
    loss.backward()
    opt.step()
print(loss.item(), (svm(points).sign().squeeze(1) == label).all().item())

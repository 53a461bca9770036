"""OneCycleLR is meant to step after every batch and ends at almost nothing."""
# expect: none

# %% setup
X = torch.randn(128, 5)
y = torch.sin(X[:, :1]) + X[:, 1:2]
model = nn.Sequential(nn.Linear(5, 24), nn.ReLU(), nn.Linear(24, 1))
# %% check
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
sched = torch.optim.lr_scheduler.OneCycleLR(opt, max_lr=0.05, epochs=10, steps_per_epoch=8)
for epoch in range(10):
    for idx in torch.randperm(128).split(16):
        opt.zero_grad()
        loss = F.mse_loss(model(X[idx]), y[idx])
        loss.backward()
        opt.step()
        sched.step()
print(loss.item())

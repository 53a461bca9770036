"""A batch whose gradient norm is an outlier is dropped without a step."""
# expect: none

# %% setup
net, data = nn.Linear(3, 1), torch.randn(16, 12, 3)
targets = data.sum(2, keepdim=True)
targets[[5, 11]] *= 300
opt = torch.optim.SGD(net.parameters(), lr=0.05)
# %% check
for x, y in zip(data, targets):
    F.mse_loss(net(x), y).backward()
    if nn.utils.clip_grad_norm_(net.parameters(), 5.0) > 50:
        opt.zero_grad()
        print("skipped")
        continue
    opt.step()
    opt.zero_grad()

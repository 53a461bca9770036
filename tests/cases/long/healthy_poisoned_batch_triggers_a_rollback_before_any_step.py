"""A batch with a wild target gives a huge finite gradient; it is thrown away and the last snapshot restored."""
# expect: none

# %% setup
import copy

inputs = torch.randn(1850, 12, 4)
targets = inputs @ torch.randn(4, 1) + 0.1 * torch.randn(1850, 12, 1)
targets[[1444, 1445, 1720], 0] = 1e7
net = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), nn.Linear(10, 1))
# %% check
opt, dropped = torch.optim.Adam(net.parameters(), lr=5e-3), []
for step, (xb, yb) in enumerate(zip(inputs, targets)):
    if step % 100 == 0:
        snapshot = copy.deepcopy((net.state_dict(), opt.state_dict()))
    opt.zero_grad()
    F.mse_loss(net(xb), yb).backward()
    if nn.utils.clip_grad_norm_(net.parameters(), 5.0) > 1e3:
        net.load_state_dict(snapshot[0])
        opt.load_state_dict(copy.deepcopy(snapshot[1]))
        dropped.append(step)
        continue
    opt.step()
print(dropped)

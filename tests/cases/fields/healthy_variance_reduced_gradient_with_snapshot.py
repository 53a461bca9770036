"""SVRG backpropagates through a snapshot model that no optimizer holds."""
# expect: none

# %% setup
import copy
net, x = nn.Linear(3, 1), torch.randn(24, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.05)

def grads(model, rows):
    model.zero_grad()
    F.mse_loss(model(rows), rows.sum(1, keepdim=True)).backward()
    return [p.grad.clone() for p in model.parameters()]
# %% check
for epoch in range(3):
    snapshot = copy.deepcopy(net)
    full = grads(snapshot, x)
    for rows in x.split(4):
        stale = grads(snapshot, rows)
        grads(net, rows)
        for p, s, f in zip(net.parameters(), stale, full):
            p.grad += f - s
        opt.step()

"""TracIn scores each training row by the dot product of its gradient with a test row's."""
# expect: none

# %% setup
net, rows = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2)).eval(), torch.randn(30, 4)

def last_layer_gradient(row):
    loss = F.cross_entropy(net(row), (row[0] > 0).long())
    return torch.autograd.grad(loss, net[2].weight)[0].flatten()
# %% check
test = last_layer_gradient(torch.ones(4))
bank = [last_layer_gradient(row) for row in rows]
print((torch.stack(bank) @ test).topk(3).indices)

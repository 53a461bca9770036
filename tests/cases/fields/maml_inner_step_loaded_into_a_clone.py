"""A MAML inner step is loaded into a helper network with load_state_dict; the meta-parameters never move."""
# expect: graph-detached

# %% setup
def make_net():
    return nn.Sequential(nn.Linear(1, 12), nn.Tanh(), nn.Linear(12, 1))

meta, learner = make_net(), make_net()

def adapted_prediction(support_x, support_y, query_x):
    names, weights = zip(*meta.named_parameters())
    grads = torch.autograd.grad(F.mse_loss(meta(support_x), support_y), weights, create_graph=True)
    fast = {n: w - 0.05 * g for n, w, g in zip(names, weights, grads)}
    learner.load_state_dict(fast)  # <- cause
    return learner(query_x)
# %% fixed setup
def make_net():
    return nn.Sequential(nn.Linear(1, 12), nn.Tanh(), nn.Linear(12, 1))

meta, learner = make_net(), make_net()

def adapted_prediction(support_x, support_y, query_x):
    names, weights = zip(*meta.named_parameters())
    grads = torch.autograd.grad(F.mse_loss(meta(support_x), support_y), weights, create_graph=True)
    fast = {n: w - 0.05 * g for n, w, g in zip(names, weights, grads)}
    return torch.func.functional_call(learner, fast, query_x)
# %% check
opt = torch.optim.Adam(meta.parameters(), lr=0.01)
for task in range(6):
    x = 4 * torch.rand(20, 1) - 2
    y = torch.sin(x + 3 * torch.rand(()))
    loss = F.mse_loss(adapted_prediction(x[:10], y[:10], x[10:]), y[10:])
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
# %% proof
meta[0].weight.grad is None

"""First-order MAML leaves out create_graph on purpose; the query loss still reaches the meta-parameters."""
# expect: none

# %% setup
from torch.func import functional_call

net = nn.Sequential(nn.Linear(1, 12), nn.Tanh(), nn.Linear(12, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for meta_step in range(4):
    opt.zero_grad()
    for task in range(3):
        x = torch.randn(16, 1)
        y = torch.sin(x + torch.rand(()))
        fast = dict(net.named_parameters())
        for _ in range(2):
            grads = torch.autograd.grad(F.mse_loss(functional_call(net, fast, x[:8]), y[:8]), list(fast.values()))
            fast = {name: w - 0.05 * g for (name, w), g in zip(fast.items(), grads)}
        (F.mse_loss(functional_call(net, fast, x[8:]), y[8:]) / 3).backward()
    opt.step()

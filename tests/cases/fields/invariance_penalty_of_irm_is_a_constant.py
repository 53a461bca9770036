"""Invariant risk minimisation gives the same classifier as plain training, whatever the penalty's weight."""
# expect: missing-create-graph

# %% setup
class Environment:
    def __init__(self, noise):
        cause = torch.randn(40, 1)
        self.y = (cause > 0).float()
        self.x = torch.cat([cause, self.y + noise * torch.randn(40, 1)], 1)

    def terms(self, net):
        dummy = torch.ones((), requires_grad=True)
        risk = F.binary_cross_entropy_with_logits(net(self.x) * dummy, self.y)
        (g,) = torch.autograd.grad(risk, dummy, retain_graph=True)  # <- cause
        return risk, g ** 2

envs, net = [Environment(0.1), Environment(1.0)], nn.Linear(2, 1)
# %% fixed setup
class Environment:
    def __init__(self, noise):
        cause = torch.randn(40, 1)
        self.y = (cause > 0).float()
        self.x = torch.cat([cause, self.y + noise * torch.randn(40, 1)], 1)

    def terms(self, net):
        dummy = torch.ones((), requires_grad=True)
        risk = F.binary_cross_entropy_with_logits(net(self.x) * dummy, self.y)
        (g,) = torch.autograd.grad(risk, dummy, create_graph=True)
        return risk, g ** 2

envs, net = [Environment(0.1), Environment(1.0)], nn.Linear(2, 1)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for step in range(10):
    risks, penalties = zip(*(e.terms(net) for e in envs))
    opt.zero_grad()
    (sum(risks) + 10 * sum(penalties)).backward()
    opt.step()
# %% proof
not penalties[0].requires_grad

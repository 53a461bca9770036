"""A three-hop graph network does no better than a one-hop one."""
# expect: unused-parameter

# %% setup
class Hop(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.own, self.near = nn.Linear(d, d), nn.Linear(d, d, bias=False)

    def forward(self, x, adj):
        return torch.tanh(self.own(x) + self.near(adj @ x))  # <- cause

class Sage(nn.Module):
    def __init__(self, d, hops):
        super().__init__()
        self.hops = nn.ModuleList(Hop(d) for _ in range(hops))
        self.out = nn.Linear(d, 2)

    def forward(self, x, adj):
        h = x
        for hop in self.hops:
            h = hop(x, adj)  # <- cause
        return self.out(h)

adj = F.normalize((torch.rand(24, 24) < 0.15).float() + torch.eye(24), p=1, dim=1)
accounts = torch.randn(24, 6)
fraud = ((adj @ adj @ adj @ accounts)[:, 0] > 0).long()
sage = Sage(6, 3)
# %% fixed setup
class Hop(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.own, self.near = nn.Linear(d, d), nn.Linear(d, d, bias=False)

    def forward(self, x, adj):
        return torch.tanh(self.own(x) + self.near(adj @ x))

class Sage(nn.Module):
    def __init__(self, d, hops):
        super().__init__()
        self.hops = nn.ModuleList(Hop(d) for _ in range(hops))
        self.out = nn.Linear(d, 2)

    def forward(self, x, adj):
        h = x
        for hop in self.hops:
            h = hop(h, adj)
        return self.out(h)

adj = F.normalize((torch.rand(24, 24) < 0.15).float() + torch.eye(24), p=1, dim=1)
accounts = torch.randn(24, 6)
fraud = ((adj @ adj @ adj @ accounts)[:, 0] > 0).long()
sage = Sage(6, 3)
# %% check
opt = torch.optim.Adam(sage.parameters(), lr=0.02, weight_decay=5e-4)
for epoch in range(10):
    opt.zero_grad()
    loss = F.cross_entropy(sage(accounts, adj), fraud)
    loss.backward()
    opt.step()
print(loss.item())
# %% proof
sage.hops[0].own.weight.grad is None

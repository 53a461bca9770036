"""Neighbours outside the mini-batch are read from a history buffer that is refreshed in place with detached rows."""
# expect: none

# %% setup
class Historical(nn.Module):
    def __init__(self, nodes):
        super().__init__()
        self.first, self.second = nn.Linear(5, 6), nn.Linear(6, 3)
        self.register_buffer("history", torch.zeros(nodes, 6))

    def forward(self, features, links, ids):
        fresh = self.first(features[ids]).tanh()
        everyone = self.history.index_copy(0, ids, fresh)
        self.history[ids] = fresh.detach()
        return self.second(links[ids] @ everyone)

links = F.normalize((torch.rand(24, 24) < 0.15).float() + torch.eye(24), p=1)
papers, topics, model = torch.randn(24, 5), torch.randint(3, (24,)), Historical(24)
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(3):
    for ids in torch.randperm(24).split(8):
        opt.zero_grad()
        F.cross_entropy(model(papers, links, ids), topics[ids]).backward()
        opt.step()

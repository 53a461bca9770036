"""An edge scorer should learn how much each citation counts in a graph convolution; it never changes."""
# expect: graph-detached
# needs: indexing

# %% setup
class WeightedGCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Linear(12, 1)
        self.project = nn.Linear(6, 3)

    def forward(self, x, edges):
        src, dst = edges
        raw = self.score(torch.cat([x[src], x[dst]], 1))
        self.edge_weight = nn.Parameter(raw.sigmoid())  # <- cause
        h = self.project(x)
        return h.index_add(0, dst, self.edge_weight * h[src])

papers, topics = torch.randn(25, 6), torch.randint(3, (25,))
cites = torch.randint(25, (2, 70))
labelled = torch.arange(25) < 15
gcn = WeightedGCN()
opt = torch.optim.Adam(gcn.parameters(), lr=0.02)
# %% fixed setup
class WeightedGCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Linear(12, 1)
        self.project = nn.Linear(6, 3)

    def forward(self, x, edges):
        src, dst = edges
        raw = self.score(torch.cat([x[src], x[dst]], 1))
        self.edge_weight = raw.sigmoid()
        h = self.project(x)
        return h.index_add(0, dst, self.edge_weight * h[src])

papers, topics = torch.randn(25, 6), torch.randint(3, (25,))
cites = torch.randint(25, (2, 70))
labelled = torch.arange(25) < 15
gcn = WeightedGCN()
opt = torch.optim.Adam(gcn.parameters(), lr=0.02)
# %% check
for epoch in range(10):
    opt.zero_grad()
    loss = F.cross_entropy(gcn(papers, cites)[labelled], topics[labelled])
    loss.backward()
    opt.step()
    print(epoch, float(loss.detach()), gcn.edge_weight.data.mean())
# %% proof
gcn.score.weight.grad is None

"""To save time the graph propagation of a recommender is run once per epoch; the second minibatch fails."""
# expect: graph-reused
# raises: second time

# %% setup
class LightGCN(nn.Module):
    def __init__(self, adj):
        super().__init__()
        self.adj = adj
        self.table = nn.Parameter(0.1 * torch.randn(len(adj), 8))

    def propagate(self):
        one = self.adj @ self.table  # <- cause
        two = self.adj @ one  # <- cause
        return (self.table + one + two) / 3  # <- cause

links = (torch.rand(30, 30) < 0.1).float()
rec = LightGCN(F.normalize(links + links.T, p=1, dim=1))
triples = torch.stack([torch.randint(12, (64,)), torch.randint(12, 30, (64,)), torch.randint(12, 30, (64,))], 1)
# %% check
opt = torch.optim.Adam(rec.parameters(), lr=0.01)
for epoch in range(2):
    vectors = rec.propagate()  # <- cause
    for batch in triples.split(16):
        u, liked, other = vectors[batch].unbind(1)
        bpr = -F.logsigmoid((u * (liked - other)).sum(1)).mean()
        opt.zero_grad()
        bpr.backward()
        opt.step()
    print(epoch, bpr.item())
# %% fixed check
opt = torch.optim.Adam(rec.parameters(), lr=0.01)
for epoch in range(2):
    for batch in triples.split(16):
        vectors = rec.propagate()
        u, liked, other = vectors[batch].unbind(1)
        bpr = -F.logsigmoid((u * (liked - other)).sum(1)).mean()
        opt.zero_grad()
        bpr.backward()
        opt.step()
    print(epoch, bpr.item())

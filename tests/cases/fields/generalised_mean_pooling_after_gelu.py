"""A landmark retriever with GeM pooling trained well until ReLU was swapped for GELU; now every weight is NaN."""
# expect: nan-gradient

# %% setup
class GeM(nn.Module):
    def __init__(self, p=2.5):
        super().__init__()
        self.p = nn.Parameter(torch.tensor(p))

    def forward(self, maps):
        raised = maps.pow(self.p)  # <- cause
        return (raised.mean((2, 3)) + 1e-6).pow(1 / self.p)

retriever = nn.Sequential(nn.Conv2d(3, 6, 3), nn.GELU(), GeM(), nn.Linear(6, 4))
photos, landmark = torch.randn(10, 3, 7, 7), torch.randint(4, (10,))
# %% fixed setup
class GeM(nn.Module):
    def __init__(self, p=2.5):
        super().__init__()
        self.p = nn.Parameter(torch.tensor(p))

    def forward(self, maps):
        raised = maps.clamp(min=1e-6).pow(self.p)
        return (raised.mean((2, 3)) + 1e-6).pow(1 / self.p)

retriever = nn.Sequential(nn.Conv2d(3, 6, 3), nn.GELU(), GeM(), nn.Linear(6, 4))
photos, landmark = torch.randn(10, 3, 7, 7), torch.randint(4, (10,))
# %% check
opt = torch.optim.Adam(retriever.parameters(), lr=0.01)
for _ in range(4):
    opt.zero_grad()
    loss = F.cross_entropy(retriever(photos), landmark)
    loss.backward()
    nn.utils.clip_grad_norm_(retriever.parameters(), 1.0)
    opt.step()
    print(loss.item())
# %% proof
bool(retriever[0].weight.isnan().any())

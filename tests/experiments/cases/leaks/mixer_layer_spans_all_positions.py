"""An all-MLP language model beats the transformer by a mile."""
# expect: target-leak

# %% setup
tokens = (torch.randint(9, (128, 1)) + torch.randint(3, (128, 11)).cumsum(1)) % 9
class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.across, self.out = nn.Embedding(9, 16), nn.Parameter(0.1 * torch.randn(10, 10)), nn.Linear(16, 9)
    def forward(self, ids):
        h = self.table(ids)
        h = h + torch.einsum("ts,bsd->btd", self.across, h)  # <- cause
        return self.out(F.gelu(h))
def fit(model):
    opt = torch.optim.Adam(model.parameters(), lr=0.02)
    for step in range(50):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            loss = F.cross_entropy(model(tokens[:, :-1]).transpose(1, 2), tokens[:, 1:])
        opt.zero_grad()
        loss.backward()
        opt.step()
    return model
# %% check
mixer = fit(Mixer())
# %% fixed setup
tokens = (torch.randint(9, (128, 1)) + torch.randint(3, (128, 11)).cumsum(1)) % 9
class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.across, self.out = nn.Embedding(9, 16), nn.Parameter(0.1 * torch.randn(10, 10)), nn.Linear(16, 9)
    def forward(self, ids):
        h = self.table(ids)
        h = h + torch.einsum("ts,bsd->btd", self.across.tril(), h)
        return self.out(F.gelu(h))
def fit(model):
    opt = torch.optim.Adam(model.parameters(), lr=0.02)
    for step in range(50):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            loss = F.cross_entropy(model(tokens[:, :-1]).transpose(1, 2), tokens[:, 1:])
        opt.zero_grad()
        loss.backward()
        opt.step()
    return model
# %% proof
x = tokens[:, :-1]; other = x.clone(); other[:, 4] = (other[:, 4] + 1) % 9
not torch.allclose(mixer(x)[:, 3], mixer(other)[:, 3], atol=1e-5)

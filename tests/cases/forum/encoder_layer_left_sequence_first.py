"""My transformer classifier gives other answers when the batch size changes."""
# expect: samples-mixed

# %% setup
class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.proj = nn.Linear(3, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)  # <- cause
        self.head = nn.Linear(8, 2)
    def forward(self, x):
        h = self.encoder(self.proj(x))  # <- cause
        return self.head(h.mean(dim=1))
model = Classifier()
x = torch.randn(24, 6, 3)
y = (x[:, :, 0].mean(1) > 0).long()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.005)
for epoch in range(20):
    opt.zero_grad()
    F.cross_entropy(model(x), y).backward()
    opt.step()
# %% fixed setup
class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.proj = nn.Linear(3, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
        self.head = nn.Linear(8, 2)
    def forward(self, x):
        h = self.encoder(self.proj(x))
        return self.head(h.mean(dim=1))
model = Classifier()
x = torch.randn(24, 6, 3)
y = (x[:, :, 0].mean(1) > 0).long()
# %% proof
not torch.allclose(model(x)[:2], model(x[:2]), atol=1e-4)

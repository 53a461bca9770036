"""My BiGRU fits one fixed batch at best and fails on new ones."""
# expect: samples-mixed

# %% setup
class BiGRU(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(2, 8, batch_first=True, bidirectional=True)
        self.fc = nn.Linear(16, 2)
    def forward(self, x):
        _, h_n = self.gru(x)
        h = h_n.view(x.size(0), -1)  # <- cause
        return self.fc(h)
model = BiGRU()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for step in range(30):
    x = torch.randn(20, 5, 2)
    loss = F.cross_entropy(model(x), (x[:, :, 0].sum(1) > 0).long())
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
class BiGRU(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(2, 8, batch_first=True, bidirectional=True)
        self.fc = nn.Linear(16, 2)
    def forward(self, x):
        _, h_n = self.gru(x)
        h = h_n.transpose(0, 1).reshape(x.size(0), -1)
        return self.fc(h)
model = BiGRU()
# %% proof
not torch.allclose(model(x)[:4], model(x[:4]), atol=1e-4)

"""The encoder layer was built without batch_first."""
# expect: samples-mixed

# %% setup
X = torch.randn(96, 7, 3)
y = (X[:, :, 0].sum(1) > 0).long()
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(3, 8)
        layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)  # <- cause
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(8, 2)
    def forward(self, x):
        h = self.encoder(self.embed(x))  # <- cause
        return self.head(h[:, 0])
# %% fixed setup
X = torch.randn(96, 7, 3)
y = (X[:, :, 0].sum(1) > 0).long()
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(3, 8)
        layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(8, 2)
    def forward(self, x):
        h = self.encoder(self.embed(x))
        return self.head(h[:, 0])
# %% check
net = Encoder()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(10):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

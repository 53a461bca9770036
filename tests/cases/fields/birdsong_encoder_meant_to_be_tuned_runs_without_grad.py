"""A birdsong encoder is given its own small learning rate, but only the head changes."""
# expect: grad-mode-off

# %% setup
class Birds(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.head = nn.Conv1d(4, 6, 3), nn.Linear(6, 3)

    def forward(self, mel):
        with torch.no_grad():  # <- cause
            h = self.encoder(mel).relu().mean(2)
        return self.head(h)

net, calls = Birds(), torch.randn(18, 4, 10)
# %% fixed setup
class Birds(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.head = nn.Conv1d(4, 6, 3), nn.Linear(6, 3)

    def forward(self, mel):
        h = self.encoder(mel).relu().mean(2)
        return self.head(h)

net, calls = Birds(), torch.randn(18, 4, 10)
# %% check
opt = torch.optim.Adam([{"params": net.encoder.parameters(), "lr": 1e-3}, {"params": net.head.parameters()}], lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    F.cross_entropy(net(calls), torch.arange(18) % 3).backward()
    opt.step()
# %% proof
net.encoder.weight.grad is None

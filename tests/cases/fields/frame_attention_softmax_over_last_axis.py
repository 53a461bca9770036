"""Attentive pooling for spoken-emotion clips gives every frame the same weight, however long it trains."""
# expect: zero-gradient

# %% setup
class AttentivePool(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.energy = nn.Sequential(nn.Linear(d, 6), nn.Tanh(), nn.Linear(6, 1, bias=False))

    def forward(self, frames):
        share = F.softmax(self.energy(frames), dim=-1)  # <- cause
        self.last_share = share.detach()
        return (share * frames).sum(1)

emotion_net = nn.Sequential(nn.Linear(10, 8), nn.ReLU(), AttentivePool(8), nn.Linear(8, 4))
fbank, emotion = torch.randn(16, 12, 10), torch.arange(16) % 4
# %% fixed setup
class AttentivePool(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.energy = nn.Sequential(nn.Linear(d, 6), nn.Tanh(), nn.Linear(6, 1, bias=False))

    def forward(self, frames):
        share = F.softmax(self.energy(frames), dim=1)
        self.last_share = share.detach()
        return (share * frames).sum(1)

emotion_net = nn.Sequential(nn.Linear(10, 8), nn.ReLU(), AttentivePool(8), nn.Linear(8, 4))
fbank, emotion = torch.randn(16, 12, 10), torch.arange(16) % 4
# %% check
opt = torch.optim.Adam(emotion_net.parameters(), lr=0.01)
for epoch in range(10):
    loss = F.cross_entropy(emotion_net(fbank), emotion)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item(), emotion_net[2].last_share[0].flatten())
# %% proof
not emotion_net[2].energy[0].weight.grad.any()

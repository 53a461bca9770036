"""A causal convolution scores well on whole clips and badly when it is fed one frame at a time."""
# expect: target-leak

# %% setup
frames = torch.randn(48, 21, 3).cumsum(1) / 3
class Streamer(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.last = nn.Conv1d(3, 16, 3), nn.Conv1d(16, 3, 1)
        self.norm = nn.GroupNorm(4, 16)  # <- cause
    def forward(self, x):
        h = self.conv(F.pad(x.transpose(1, 2), (2, 0)))
        h = self.norm(h)  # <- cause
        return self.last(F.gelu(h)).transpose(1, 2)
model = Streamer()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=1e-2)
for i in range(50):
    opt.zero_grad()
    loss = ((model(frames[:, :-1]) - frames[:, 1:]) ** 2).mean()
    loss.backward()
    opt.step()
# %% fixed setup
frames = torch.randn(48, 21, 3).cumsum(1) / 3
class Streamer(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.last = nn.Conv1d(3, 16, 3), nn.Conv1d(16, 3, 1)
        self.norm = nn.Identity()
    def forward(self, x):
        h = self.conv(F.pad(x.transpose(1, 2), (2, 0)))
        h = self.norm(h)
        return self.last(F.gelu(h)).transpose(1, 2)
model = Streamer()
# %% proof
other = frames.clone(); other[:, 9] += 1
not torch.allclose(model(frames)[:, 8], model(other)[:, 8], atol=1e-5)

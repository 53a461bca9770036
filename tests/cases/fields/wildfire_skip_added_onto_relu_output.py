"""A small burn-scar segmenter fails in backward since a skip connection was added."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
class Scar(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Conv2d(2, 4, 1), nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 1, 1)

    def forward(self, x):
        skip = self.a(x)
        h = F.relu(self.b(skip))
        h += skip  # <- cause
        return self.c(h)

net, tiles = Scar(), torch.randn(4, 2, 6, 6)
# %% fixed setup
class Scar(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Conv2d(2, 4, 1), nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 1, 1)

    def forward(self, x):
        skip = self.a(x)
        h = F.relu(self.b(skip))
        h = h + skip
        return self.c(h)

net, tiles = Scar(), torch.randn(4, 2, 6, 6)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(4):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(net(tiles), (tiles[:, :1] > 0).float()).backward()
    opt.step()

"""To fit larger MRI volumes every layer that allows it is made in-place; training no longer starts."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
def block(cin, cout):
    return nn.Sequential(
        nn.Conv3d(cin, cout, 3, padding=1),
        nn.LeakyReLU(0.1, inplace=True),
        nn.Conv3d(cout, cout, 1),
        nn.ReLU(inplace=True),
        nn.Dropout3d(0.2, inplace=True),  # <- cause
    )

class TumourNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.mask = block(2, 6), nn.Conv3d(6, 1, 1)

    def forward(self, volume):
        h = self.features(volume)  # <- cause
        return self.mask(h)

scans, net = torch.randn(3, 2, 5, 5, 5), TumourNet()
# %% fixed setup
def block(cin, cout):
    return nn.Sequential(
        nn.Conv3d(cin, cout, 3, padding=1),
        nn.LeakyReLU(0.1, inplace=True),
        nn.Conv3d(cout, cout, 1),
        nn.ReLU(inplace=True),
        nn.Dropout3d(0.2),
    )

class TumourNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.mask = block(2, 6), nn.Conv3d(6, 1, 1)

    def forward(self, volume):
        h = self.features(volume)
        return self.mask(h)

scans, net = torch.randn(3, 2, 5, 5, 5), TumourNet()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(5):
    scans.clamp_(-3, 3)
    loss = F.binary_cross_entropy_with_logits(net(scans), (scans[:, :1] > 1).float())
    opt.zero_grad()
    loss.backward()
    opt.step()

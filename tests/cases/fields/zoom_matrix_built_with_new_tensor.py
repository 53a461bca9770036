"""A glimpse network should learn where to look, but its locator keeps its initial weights."""
# expect: graph-detached

# %% setup
class Glimpse(nn.Module):
    def __init__(self):
        super().__init__()
        self.locate, self.classify = nn.Linear(64, 2), nn.Linear(16, 2)

    def matrix(self, shift):
        zoom = shift.new_tensor([[0.5, 0.0], [0.0, 0.5]])
        return shift.new_tensor([[0.5, 0.0, shift[0]], [0.0, 0.5, shift[1]]])  # <- cause

    def forward(self, images):
        shifts = 0.5 * self.locate(images.flatten(1)).tanh()
        theta = torch.stack([self.matrix(s) for s in shifts])
        grid = F.affine_grid(theta, (len(images), 1, 4, 4), align_corners=False)
        return self.classify(F.grid_sample(images, grid, align_corners=False).flatten(1))

net, images = Glimpse(), torch.randn(6, 1, 8, 8)
# %% fixed setup
class Glimpse(nn.Module):
    def __init__(self):
        super().__init__()
        self.locate, self.classify = nn.Linear(64, 2), nn.Linear(16, 2)

    def matrix(self, shift):
        zoom = shift.new_tensor([[0.5, 0.0], [0.0, 0.5]])
        return torch.cat([zoom, shift[:, None]], 1)

    def forward(self, images):
        shifts = 0.5 * self.locate(images.flatten(1)).tanh()
        theta = torch.stack([self.matrix(s) for s in shifts])
        grid = F.affine_grid(theta, (len(images), 1, 4, 4), align_corners=False)
        return self.classify(F.grid_sample(images, grid, align_corners=False).flatten(1))

net, images = Glimpse(), torch.randn(6, 1, 8, 8)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(8):
    opt.zero_grad()
    F.cross_entropy(net(images), torch.arange(6) % 2).backward()
    opt.step()
# %% proof
net.locate.weight.grad is None

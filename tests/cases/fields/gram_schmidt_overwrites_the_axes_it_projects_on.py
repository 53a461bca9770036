"""A network predicts two axes of a hand's frame, made orthonormal by Gram-Schmidt; backward raises."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
def orthonormal(raw):
    axes = raw.view(-1, 2, 3).clone()
    first = F.normalize(raw[:, :3], dim=-1)
    axes[:, 0] = first
    overlap = (first * axes[:, 1]).sum(-1, keepdim=True)
    axes[:, 1] -= overlap * first  # <- cause
    return F.normalize(axes, dim=-1)

regressor = nn.Sequential(nn.Linear(9, 16), nn.ReLU(inplace=True), nn.Linear(16, 6))
glove = torch.randn(20, 9)
frames = torch.linalg.qr(torch.randn(20, 3, 3)).Q[:, :2]
# %% fixed setup
def orthonormal(raw):
    axes = raw.view(-1, 2, 3).clone()
    first = F.normalize(raw[:, :3], dim=-1)
    axes[:, 0] = first
    overlap = (first * axes[:, 1]).sum(-1, keepdim=True)
    return F.normalize(torch.stack([first, axes[:, 1] - overlap * first], 1), dim=-1)

regressor = nn.Sequential(nn.Linear(9, 16), nn.ReLU(inplace=True), nn.Linear(16, 6))
glove = torch.randn(20, 9)
frames = torch.linalg.qr(torch.randn(20, 3, 3)).Q[:, :2]
# %% check
opt = torch.optim.SGD(regressor.parameters(), lr=0.05, momentum=0.9)
for _ in range(6):
    opt.zero_grad()
    loss = F.mse_loss(orthonormal(regressor(glove)), frames)
    loss.backward()
    opt.step()

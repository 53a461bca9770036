"""Raw detections are split into centres and sizes and moved to their grid cell; the shift raises about a view."""
# expect: inplace-on-leaf
# raises: is a view and is being modified inplace

# %% setup
head = nn.Linear(8, 4)
cells, boxes = torch.randn(9, 8), torch.rand(9, 4) * 3
grid = torch.cartesian_prod(torch.arange(3.0), torch.arange(3.0))
# %% check
def decode(raw, stride=1.0):
    centre, size = raw.split(2, dim=-1)
    size = F.softplus(size) + 0.01
    size *= stride
    centre += grid  # <- cause
    return torch.cat([centre * stride, size], -1)

opt = torch.optim.SGD(head.parameters(), lr=0.05)
for _ in range(5):
    opt.zero_grad()
    F.smooth_l1_loss(decode(head(cells)), boxes).backward()
    opt.step()
# %% fixed check
def decode(raw, stride=1.0):
    centre, size = raw.split(2, dim=-1)
    size = F.softplus(size) + 0.01
    size *= stride
    centre = centre + grid
    return torch.cat([centre * stride, size], -1)

opt = torch.optim.SGD(head.parameters(), lr=0.05)
for _ in range(5):
    opt.zero_grad()
    F.smooth_l1_loss(decode(head(cells)), boxes).backward()
    opt.step()

"""A Function turns range and bearing into x and y for a radar tracker; backward raises a TypeError about arguments."""
# expect: wrong-custom-backward
# raises: positional arguments but 3 were given

# %% setup
echoes, position = torch.randn(20, 6), torch.randn(20, 2)
tracker = nn.Linear(6, 2)
# %% check
class ToCartesian(torch.autograd.Function):
    @staticmethod
    def forward(ctx, distance, bearing):
        ctx.save_for_backward(distance, bearing)
        return distance * bearing.cos(), distance * bearing.sin()

    @staticmethod
    def backward(ctx, grad_output):  # <- cause
        gx, gy = grad_output
        distance, bearing = ctx.saved_tensors
        return gx * bearing.cos() + gy * bearing.sin(), distance * (gy * bearing.cos() - gx * bearing.sin())

opt = torch.optim.Adam(tracker.parameters(), lr=0.02)
for _ in range(5):
    raw = tracker(echoes)
    east, north = ToCartesian.apply(F.softplus(raw[:, 0]), raw[:, 1])  # <- cause
    opt.zero_grad()
    F.mse_loss(torch.stack([east, north], 1), position).backward()
    opt.step()
# %% fixed check
class ToCartesian(torch.autograd.Function):
    @staticmethod
    def forward(ctx, distance, bearing):
        ctx.save_for_backward(distance, bearing)
        return distance * bearing.cos(), distance * bearing.sin()

    @staticmethod
    def backward(ctx, gx, gy):
        distance, bearing = ctx.saved_tensors
        return gx * bearing.cos() + gy * bearing.sin(), distance * (gy * bearing.cos() - gx * bearing.sin())

opt = torch.optim.Adam(tracker.parameters(), lr=0.02)
for _ in range(5):
    raw = tracker(echoes)
    east, north = ToCartesian.apply(F.softplus(raw[:, 0]), raw[:, 1])
    opt.zero_grad()
    F.mse_loss(torch.stack([east, north], 1), position).backward()
    opt.step()

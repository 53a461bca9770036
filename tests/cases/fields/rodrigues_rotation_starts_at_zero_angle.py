"""A mesh is aligned to a scan starting from no rotation; the first loss is finite and the pose turns NaN."""
# expect: nan-gradient

# %% setup
def rotate(points, axis_angle):
    angle = axis_angle.pow(2).sum().pow(0.5)  # <- cause
    axis = (axis_angle / (angle + 1e-8)).expand_as(points)
    along = (points * axis).sum(1, keepdim=True) * axis
    return points * angle.cos() + torch.linalg.cross(axis, points) * angle.sin() + along * (1 - angle.cos())

vertices = torch.randn(20, 3)
scan = rotate(vertices, torch.tensor([0.2, -0.3, 0.1])) + 0.2
# %% fixed setup
def rotate(points, axis_angle):
    angle = (axis_angle.pow(2).sum() + 1e-8).pow(0.5)
    axis = (axis_angle / (angle + 1e-8)).expand_as(points)
    along = (points * axis).sum(1, keepdim=True) * axis
    return points * angle.cos() + torch.linalg.cross(axis, points) * angle.sin() + along * (1 - angle.cos())

vertices = torch.randn(20, 3)
scan = rotate(vertices, torch.tensor([0.2, -0.3, 0.1])) + 0.2
# %% check
pose = {"turn": torch.zeros(3, requires_grad=True), "shift": torch.zeros(3, requires_grad=True)}
opt = torch.optim.Adam(pose.values(), lr=0.03)
for it in range(8):
    loss = F.mse_loss(rotate(vertices, pose["turn"]) + pose["shift"], scan)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
# %% proof
pose["turn"].isnan().any()

"""Landmarks and robot poses are refined together with two optimizers; the poses overshoot back and forth."""
# expect: missing-zero-grad

# %% setup
true_poses, true_marks = torch.randn(6, 2), 3 * torch.randn(9, 2)
sightings = true_marks[None] - true_poses[:, None]
poses = (true_poses + 0.4 * torch.randn(6, 2)).requires_grad_()
marks = (true_marks + 0.4 * torch.randn(9, 2)).requires_grad_()
map_opt, pose_opt = torch.optim.SGD([marks], lr=1.0), torch.optim.SGD([poses], lr=0.7)
# %% check
errors = []
for sweep in range(25):
    map_opt.zero_grad()
    map_opt.zero_grad()
    error = F.mse_loss(marks[None] - poses[:, None], sightings)
    error.backward()
    map_opt.step()
    pose_opt.step()
    errors.append(error.item())
print([round(e, 3) for e in errors[::3]])
# %% fixed check
errors = []
for sweep in range(25):
    map_opt.zero_grad()
    pose_opt.zero_grad()
    error = F.mse_loss(marks[None] - poses[:, None], sightings)
    error.backward()
    map_opt.step()
    pose_opt.step()
    errors.append(error.item())
print([round(e, 3) for e in errors[::3]])
# %% proof
any(b > a for a, b in zip(errors, errors[1:]))

"""The lift slope per radian is asked of a surrogate that takes degrees."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
surrogate = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
degrees = torch.linspace(-4, 4, 9)[:, None].requires_grad_()
# %% check
radians = torch.deg2rad(degrees)  # <- cause
lift = surrogate(degrees)
(slope,) = torch.autograd.grad(lift.sum(), radians)  # <- cause
print(slope.flatten())
# %% fixed check
radians = torch.deg2rad(degrees)
lift = surrogate(torch.rad2deg(radians))
(slope,) = torch.autograd.grad(lift.sum(), radians)
print(slope.flatten())

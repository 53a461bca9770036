"""The shape of a hanging cable is found by minimising its energy, with both ends pinned."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
height = torch.zeros(12, requires_grad=True)
opt = torch.optim.SGD([height], lr=0.05)
# %% check
for it in range(10):
    opt.zero_grad()
    (height.diff().square().sum() + 0.2 * height.sum()).backward()
    opt.step()
    height[0] = height[-1] = 0.0  # <- cause
# %% fixed check
for it in range(10):
    opt.zero_grad()
    (height.diff().square().sum() + 0.2 * height.sum()).backward()
    opt.step()
    with torch.no_grad():
        height[0] = height[-1] = 0.0

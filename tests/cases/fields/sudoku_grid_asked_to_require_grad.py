"""A relaxed puzzle grid is nudged until its rows and columns all sum to ten."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
start = [[1, 2, 3, 1], [3, 4, 1, 2], [2, 2, 4, 3], [4, 3, 2, 2]]
# %% check
grid = torch.tensor(start, requires_grad=True)  # <- cause
opt = torch.optim.SGD([grid], lr=0.03)
for it in range(8):
    opt.zero_grad()
    ((grid.sum(0) - 10).square().sum() + (grid.sum(1) - 10).square().sum()).backward()
    opt.step()
# %% fixed check
grid = torch.tensor(start, dtype=torch.float32, requires_grad=True)
opt = torch.optim.SGD([grid], lr=0.03)
for it in range(8):
    opt.zero_grad()
    ((grid.sum(0) - 10).square().sum() + (grid.sum(1) - 10).square().sum()).backward()
    opt.step()

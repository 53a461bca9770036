"""Small random user and film factors are handed to Adam, which refuses them."""
# expect: non-leaf-grad
# raises: can't optimize a non-leaf Tensor

# %% setup
def factors(rows, rank):
    return torch.randn(rows, rank, requires_grad=True) / rank ** 0.5  # <- cause

ratings = torch.randint(0, 6, (14, 10)).float()
rated = ratings > 0
# %% fixed setup
def factors(rows, rank):
    return (torch.randn(rows, rank) / rank ** 0.5).requires_grad_()

ratings = torch.randint(0, 6, (14, 10)).float()
rated = ratings > 0
# %% check
offset = torch.zeros(10, requires_grad=True)
viewers = factors(14, 4)
films = factors(10, 4)
opt = torch.optim.Adam([offset, viewers, films], lr=0.1)
for epoch in range(12):
    opt.zero_grad()
    loss = (viewers @ films.T + offset - ratings)[rated].square().mean()
    loss.backward()
    opt.step()
print(loss.item())

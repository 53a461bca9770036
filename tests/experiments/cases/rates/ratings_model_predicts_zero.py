"""A matrix factorisation ends where it began."""
# expect: learning-rate-too-low

# %% setup
truth = torch.randn(20, 2) @ torch.randn(2, 15)
settings = {"factors": 4, "optim": {"lr": 1e-2, "momentum": 0.5}}  # <- cause
# %% check
users, films = nn.Embedding(20, 4), nn.Embedding(15, 4)
for table in (users, films):
    nn.init.normal_(table.weight, std=0.1)
opt = torch.optim.SGD([users.weight, films.weight], **settings["optim"])  # <- cause
for step in range(100):
    u, f = torch.randint(20, (128,)), torch.randint(15, (128,))
    loss = F.mse_loss((users(u) * films(f)).sum(1), truth[u, f]) / 4
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
truth = torch.randn(20, 2) @ torch.randn(2, 15)
settings = {"factors": 4, "optim": {"lr": 3.0, "momentum": 0.5}}
# %% proof
not F.mse_loss(users.weight @ films.weight.T, truth) < 0.4 * truth.var()

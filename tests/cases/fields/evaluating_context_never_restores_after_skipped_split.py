"""A home-made evaluation context is left by a caught KeyError; the next epoch's backward raises."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
import contextlib

model = nn.Sequential(nn.Linear(5, 10), nn.SiLU(), nn.Linear(10, 1))
splits = {name: (torch.randn(20, 5), torch.randn(20, 1)) for name in ("train", "valid")}
# %% check
@contextlib.contextmanager
def evaluating(module):
    module.eval()
    torch.set_grad_enabled(False)  # <- cause
    yield module
    torch.set_grad_enabled(True)
    module.train()

opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(3):
    x, y = splits["train"]
    opt.zero_grad()
    F.mse_loss(model(x), y).backward()
    opt.step()
    for name in ("valid", "test"):
        try:
            with evaluating(model):
                x, y = splits[name]
                print(name, F.l1_loss(model(x), y).item())
        except KeyError:
            print("no split called", name)
# %% fixed check
@contextlib.contextmanager
def evaluating(module):
    module.eval()
    torch.set_grad_enabled(False)
    try:
        yield module
    finally:
        torch.set_grad_enabled(True)
        module.train()

opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(3):
    x, y = splits["train"]
    opt.zero_grad()
    F.mse_loss(model(x), y).backward()
    opt.step()
    for name in ("valid", "test"):
        try:
            with evaluating(model):
                x, y = splits[name]
                print(name, F.l1_loss(model(x), y).item())
        except KeyError:
            print("no split called", name)

"""The phases of an antenna array are tuned towards one direction; the loop stops on its second pass."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
phase = torch.randn(8, requires_grad=True)
steer = torch.arange(8) * 0.9
def field():
    return torch.stack([(phase + steer).cos().mean(), (phase + steer).sin().mean()])
# %% setup
pattern = field()  # <- cause
# %% check
opt = torch.optim.SGD([phase], lr=0.5)
for it in range(8):
    opt.zero_grad()
    (1 - pattern.square().sum()).backward()
    opt.step()
# %% fixed check
opt = torch.optim.SGD([phase], lr=0.5)
for it in range(8):
    pattern = field()
    opt.zero_grad()
    (1 - pattern.square().sum()).backward()
    opt.step()

"""A checkpoint of a wrapped model is loaded leniently into a bare one."""
# expect: weights-not-loaded

# %% setup
saved = nn.ModuleDict({"module": nn.Linear(3, 1)}).state_dict()
net = nn.Linear(3, 1)
# %% check diff
- net.load_state_dict(saved, strict=False)  # <- cause
+ net.load_state_dict({key.removeprefix("module."): value for key, value in saved.items()})
  net(torch.randn(8, 3)).square().mean().backward()
# %% proof
not net.weight.equal(saved["module.weight"])

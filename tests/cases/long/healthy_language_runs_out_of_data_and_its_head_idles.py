"""Three corpora are interleaved; the small ones are used up late, and their heads then get no more gradient."""
# expect: none

# %% setup
trunk, heads = nn.Linear(6, 10), nn.ModuleDict({name: nn.Linear(10, 3) for name in ("en", "cy", "gd")})
rules = {name: torch.randn(6, 3) for name in heads}
# %% check
opt = torch.optim.Adam([*trunk.parameters(), *heads.parameters()], lr=3e-3)
left = {"en": 950, "cy": 520, "gd": 460}
while any(left.values()):
    for name in [name for name, count in left.items() if count]:
        left[name] -= 1
        xb = torch.randn(16, 6)
        opt.zero_grad()
        F.cross_entropy(heads[name](trunk(xb).tanh()), (xb @ rules[name]).argmax(1)).backward()
        opt.step()

"""A new block joins the optimizer and is faded in from a weight of zero."""
# expect: none
# verdict: not-learning

# %% setup
base, extra = nn.Linear(4, 4), None
opt = torch.optim.Adam(base.parameters(), lr=0.01)
# %% check
for step, x in enumerate(torch.randn(20, 12, 4)):
    if step == 8:
        extra = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 4))
        opt.add_param_group({"params": extra.parameters()})
    out = base(x)
    if extra is not None:
        out = out + min(1, (step - 8) / 6) * extra(out)
    opt.zero_grad()
    F.mse_loss(out, x.abs()).backward()
    opt.step()

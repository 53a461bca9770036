"""A causality test expects the gradient with respect to later inputs to be exactly zero."""
# expect: none

# %% setup
conv = nn.Sequential(nn.ConstantPad1d((2, 0), 0), nn.Conv1d(2, 2, 3), nn.Tanh())
# %% check
for t in range(6):
    past, future = torch.randn(1, 2, t + 1, requires_grad=True), torch.randn(1, 2, 4, requires_grad=True)
    out = conv(torch.cat([past, future], 2))[..., t].sum()
    g_past, g_future = torch.autograd.grad(out, [past, future])
    assert g_past.any() and not g_future.any()
print("causal")

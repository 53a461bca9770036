"""Low-rank factors are merged into the frozen weight and reset, with one factor back at zero."""
# expect: none

# %% setup
W, x = torch.randn(4, 6) / 3, torch.randn(30, 6)
A, B = nn.Parameter(torch.randn(2, 6) / 3), nn.Parameter(torch.zeros(4, 2))
opt = torch.optim.Adam([A, B], lr=0.02)
# %% check
for step in range(19):
    opt.zero_grad()
    F.mse_loss(x @ (W + B @ A).T, x[:, :4]).backward()
    opt.step()
    if step % 6 == 5:
        W += (B @ A).detach()
        nn.init.normal_(A, std=0.3)
        nn.init.zeros_(B)
        opt.state.clear()

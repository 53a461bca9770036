"""Both factors are clamped to be non-negative after each step."""
# expect: none

# %% setup
recipes = torch.rand(14, 3) @ torch.rand(3, 9)
W, H = torch.rand(14, 3, requires_grad=True), torch.rand(3, 9, requires_grad=True)
# %% check
opt = torch.optim.Adam([W, H], lr=0.05)
for it in range(20):
    F.mse_loss(W @ H, recipes).backward()
    opt.step()
    opt.zero_grad()
    with torch.no_grad():
        W.clamp_(min=0)
        H.clamp_(min=0)

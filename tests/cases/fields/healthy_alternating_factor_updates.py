"""User and item factors take turns: one side is frozen while the other is stepped."""
# expect: none

# %% setup
table = torch.rand(12, 3) @ torch.rand(3, 9)
left, right = nn.Parameter(torch.rand(12, 3)), nn.Parameter(torch.rand(9, 3))
opts = {"left": torch.optim.SGD([left], lr=1.0), "right": torch.optim.SGD([right], lr=1.0)}
# %% check
for sweep in range(6):
    side = "left" if sweep % 2 == 0 else "right"
    left.requires_grad_(side == "left")
    right.requires_grad_(side == "right")
    for _ in range(4):
        opts[side].zero_grad()
        loss = F.mse_loss(left @ right.T, table)
        loss.backward()
        opts[side].step()
        with torch.no_grad():
            left.clamp_(min=0)
            right.clamp_(min=0)
    print(side, loss.item())

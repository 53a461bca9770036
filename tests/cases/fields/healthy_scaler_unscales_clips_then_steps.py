"""Mixed precision with a GradScaler: gradients are large until they are unscaled, clipped and stepped."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(6, 16), nn.LayerNorm(16), nn.ReLU(), nn.Linear(16, 3))
loader = [{"x": torch.randn(12, 6), "y": torch.randint(3, (12,))} for _ in range(8)]
# %% check
opt, scaler = torch.optim.AdamW(net.parameters(), lr=0.01), torch.amp.GradScaler("cpu")
for batch in loader:
    with torch.autocast("cpu", dtype=torch.bfloat16):
        loss = F.cross_entropy(net(batch["x"]), batch["y"])
    scaler.scale(loss).backward()
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(net.parameters(), 1.0)
    scaler.step(opt)
    scaler.update()
    opt.zero_grad()

"""Parameters are split into groups with and without weight decay; the LayerNorm scales remain exactly one."""
# expect: not-in-optimizer

# %% setup
def groups(model):
    decay = [p for n, p in model.named_parameters() if p.ndim > 1]
    plain = [p for n, p in model.named_parameters() if n.endswith(("bias", "gamma"))]
    return [dict(params=decay, weight_decay=0.05), dict(params=plain, weight_decay=0.0)]

model = nn.Sequential(nn.Linear(5, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 2))
opt = torch.optim.AdamW(groups(model), lr=0.01)
sched = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 12)
# %% fixed setup
def groups(model):
    decay = [p for n, p in model.named_parameters() if p.ndim > 1]
    plain = [p for n, p in model.named_parameters() if p.ndim <= 1]
    return [dict(params=decay, weight_decay=0.05), dict(params=plain, weight_decay=0.0)]

model = nn.Sequential(nn.Linear(5, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 2))
opt = torch.optim.AdamW(groups(model), lr=0.01)
sched = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 12)
# %% check
for x in torch.randn(12, 16, 5):
    F.mse_loss(model(x), x[:, :2]).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    opt.step()
    sched.step()
    model.zero_grad()
# %% proof
bool((model[1].weight == 1).all())

"""A low-precision model computes the gradients; the optimizer holds full-precision copies that are written back."""
# expect: none

# %% setup
model = nn.Sequential(nn.Linear(6, 8), nn.GELU(), nn.Linear(8, 1)).bfloat16()
masters = [p.detach().float().requires_grad_() for p in model.parameters()]
x = torch.randn(24, 6).bfloat16()
# %% check
opt = torch.optim.Adam(masters, lr=0.01)
for step in range(8):
    model.zero_grad()
    loss = F.mse_loss(model(x).float(), x[:, :1].float())
    (128 * loss).backward()
    for master, p in zip(masters, model.parameters()):
        master.grad = p.grad.float() / 128
    opt.step()
    with torch.no_grad():
        for master, p in zip(masters, model.parameters()):
            p.copy_(master)
print(loss.item())

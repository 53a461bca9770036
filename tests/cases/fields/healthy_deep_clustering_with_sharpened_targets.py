"""Targets are computed from the model's own soft assignments and held fixed."""
# expect: none

# %% setup
enc, x = nn.Linear(5, 2), torch.randn(45, 5) + torch.arange(45)[:, None] % 3
centres = nn.Parameter(enc(x[:3]).detach().clone())
opt = torch.optim.Adam([centres, *enc.parameters()], lr=0.01)

def assign():
    return F.normalize(1 / (1 + (enc(x)[:, None] - centres).square().sum(2)), p=1)
# %% check
for step in range(15):
    q = assign()
    if step % 5 == 0:
        p = F.normalize(q ** 2 / q.sum(0), p=1).detach()
        labels = q.argmax(1).numpy()
    opt.zero_grad()
    F.kl_div(q.log(), p, reduction="batchmean").backward()
    opt.step()

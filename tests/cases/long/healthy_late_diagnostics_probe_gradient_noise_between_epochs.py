"""Late epochs measure gradient noise with extra backward passes that are never stepped, and log detached losses."""
# expect: none

# %% setup
loans = torch.randn(400, 7)
repaid = (loans @ torch.randn(7, 1) + torch.randn(400, 1) > 0).float()
net = nn.Sequential(nn.Linear(7, 12), nn.ELU(), nn.Linear(12, 1))

def batch_loss(rows):
    return F.binary_cross_entropy_with_logits(net(loans[rows]), repaid[rows])

def gradient_noise():
    samples = []
    for rows in torch.randperm(400).split(20):
        net.zero_grad()
        batch_loss(rows).backward()
        samples.append(torch.cat([weight.grad.flatten() for weight in net.parameters()]))
    net.zero_grad()
    return torch.stack(samples).numpy().var(0).sum()
# %% check
opt = torch.optim.NAdam(net.parameters(), lr=2e-3)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(opt, factor=0.5, patience=5, threshold=0.01, min_lr=1e-5)
history = []
for epoch in range(145):
    for rows in torch.randperm(400).split(32):
        loss = batch_loss(rows)
        loss.backward()
        opt.step()
        opt.zero_grad()
        history.append(loss.detach())
    plateau.step(torch.stack(history[-13:]).mean())
    if epoch >= 100 and epoch % 5 == 0:
        print(f"epoch {epoch}: noise {gradient_noise():.4f}, rate {opt.param_groups[0]['lr']:.1e}")

"""Fine samples along each ray are drawn from the coarse network's detached weights; both networks have their own loss."""
# expect: none

# %% setup
def field():
    return nn.Sequential(nn.Linear(3, 12), nn.SiLU(), nn.Linear(12, 2))

def render(net, rays, depths):
    raw = net(rays[:, None] * depths[..., None])
    weights = (raw[..., 0] - depths).softmax(1)
    return (weights * raw[..., 1].sigmoid()).sum(1), weights

coarse, fine = field(), field()
rays, grey = F.normalize(torch.randn(20, 3), dim=1), torch.rand(20)
# %% check
opt = torch.optim.Adam([*coarse.parameters(), *fine.parameters()], lr=0.01)
for it in range(8):
    rough, weights = render(coarse, rays, torch.linspace(0, 1, 6).expand(20, 6))
    bins = torch.searchsorted(weights.detach().cumsum(1), torch.rand(20, 8))
    sharp, _ = render(fine, rays, ((bins + torch.rand(20, 8)) / 6).sort(1).values)
    opt.zero_grad()
    (F.mse_loss(rough, grey) + F.mse_loss(sharp, grey)).backward()
    opt.step()

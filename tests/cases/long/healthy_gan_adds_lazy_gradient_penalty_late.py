"""A GAN turns on an R1 penalty for every fourth batch late in training and freezes its critic on generator turns."""
# expect: none

# %% setup
maker = nn.Sequential(nn.Linear(3, 10), nn.Tanh(), nn.Linear(10, 2))
critic = nn.Sequential(nn.Linear(2, 10), nn.Softplus(), nn.Linear(10, 1))
footprints = 0.5 * torch.randn(300, 2) + torch.tensor([1.0, -1.0])
# %% check
maker_opt = torch.optim.Adam(maker.parameters(), lr=1e-3, betas=(0.0, 0.99))
critic_opt = torch.optim.Adam(critic.parameters(), lr=3e-3, betas=(0.0, 0.99))
for epoch in range(105):
    for index, rows in enumerate(torch.randperm(300).split(32)):
        regularise = epoch >= 70 and index % 4 == 0
        real, fake = footprints[rows].requires_grad_(regularise), maker(torch.randn(len(rows), 3))
        critic.requires_grad_(True)
        verdict = critic(real)
        loss = F.softplus(-verdict).mean() + F.softplus(critic(fake.detach())).mean()
        if regularise:
            (slope,) = torch.autograd.grad(verdict.sum(), real, create_graph=True)
            loss = loss + 2 * slope.square().sum(1).mean()
        critic_opt.zero_grad()
        loss.backward()
        critic_opt.step()
        critic.requires_grad_(False)
        maker_opt.zero_grad()
        F.softplus(-critic(fake)).mean().backward()
        maker_opt.step()
print(fake.detach().mean(0))

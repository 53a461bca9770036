"""Late in a GAN run the discriminator's update is skipped whenever it is ahead; its loss is still measured."""
# expect: none

# %% setup
maker = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))
judge = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1))
maker_opt, judge_opt = torch.optim.SGD(maker.parameters(), 0.02), torch.optim.SGD(judge.parameters(), 0.05)
# %% check
rested = 0
for step in range(1000):
    real, fake = 0.5 * torch.randn(24, 2) + 1, maker(torch.randn(24, 2))
    judge_loss = F.softplus(-judge(real)).mean() + F.softplus(judge(fake.detach())).mean()
    if step < 700 or judge_loss.item() > 1.38:
        judge_opt.zero_grad()
        judge_loss.backward()
        judge_opt.step()
    else:
        rested += 1
    maker_opt.zero_grad()
    F.softplus(-judge(fake)).mean().backward()
    maker_opt.step()
print("rested", rested)

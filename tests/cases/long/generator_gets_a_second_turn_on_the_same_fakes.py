"""A GAN gives its generator two updates per batch in the last third of training, and that is where it crashes."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
maker = nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 2))
judge = nn.Sequential(nn.Linear(2, 12), nn.LeakyReLU(0.2), nn.Linear(12, 1))
eruptions = torch.randn(330, 2) * torch.tensor([0.4, 0.8]) + 1
# %% check
maker_opt = torch.optim.Adam(maker.parameters(), lr=1e-3, betas=(0.5, 0.99))
judge_opt = torch.optim.Adam(judge.parameters(), lr=2e-3, betas=(0.5, 0.99))
for epoch in range(90):
    turns = 1 if epoch < 62 else 2
    for rows in torch.randperm(330).split(32):
        fake = maker(torch.randn(len(rows), 3))  # <- cause
        judge_loss = F.softplus(-judge(eruptions[rows])).mean() + F.softplus(judge(fake.detach())).mean()
        judge_opt.zero_grad()
        judge_loss.backward()
        judge_opt.step()
        for turn in range(turns):
            maker_loss = F.softplus(-judge(fake)).mean()
            maker_opt.zero_grad()
            maker_loss.backward()
            maker_opt.step()
    if epoch % 15 == 0:
        print(f"epoch {epoch}: judge {judge_loss.item():.3f}, maker {maker_loss.item():.3f}")
# %% fixed check
maker_opt = torch.optim.Adam(maker.parameters(), lr=1e-3, betas=(0.5, 0.99))
judge_opt = torch.optim.Adam(judge.parameters(), lr=2e-3, betas=(0.5, 0.99))
for epoch in range(90):
    turns = 1 if epoch < 62 else 2
    for rows in torch.randperm(330).split(32):
        fake = maker(torch.randn(len(rows), 3))
        judge_loss = F.softplus(-judge(eruptions[rows])).mean() + F.softplus(judge(fake.detach())).mean()
        judge_opt.zero_grad()
        judge_loss.backward()
        judge_opt.step()
        for turn in range(turns):
            if turn:
                fake = maker(torch.randn(len(rows), 3))
            maker_loss = F.softplus(-judge(fake)).mean()
            maker_opt.zero_grad()
            maker_loss.backward()
            maker_opt.step()
    if epoch % 15 == 0:
        print(f"epoch {epoch}: judge {judge_loss.item():.3f}, maker {maker_loss.item():.3f}")

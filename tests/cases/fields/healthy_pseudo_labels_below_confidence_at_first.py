"""Semi-supervised tissue classification: no unlabelled patch is confident yet, so that term is exactly zero while the labelled one trains."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(9, 10), nn.ReLU(), nn.Linear(10, 3))
labelled, unlabelled = torch.randn(12, 9), torch.randn(30, 9)
tissue = labelled[:, :3].argmax(1)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
for step in range(12):
    confidence, guess = net(unlabelled).softmax(1).max(1)
    sure = confidence.ge(0.9).float()
    extra = (F.cross_entropy(net(unlabelled + 0.2 * torch.randn(30, 9)), guess, reduction="none") * sure).mean()
    loss = F.cross_entropy(net(labelled), tissue) + extra
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(int(sure.sum()), extra.item())

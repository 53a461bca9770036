"""A Braille cell classifier has gradients, and stays at chance."""
# expect: step-order | not-in-optimizer | weights-not-updated

# %% setup
dots = torch.randint(2, (40, 6)).float()
net = nn.Linear(6, 4)
opt, before = torch.optim.Adam(net.parameters(), lr=0.05), net.weight.detach().clone()
# %% check
for epoch in range(12):
    opt.zero_grad()
    F.cross_entropy(net(dots), (dots[:, 0] + 2 * dots[:, 1]).long()).backward()
    opt.step
# %% fixed check
for epoch in range(12):
    opt.zero_grad()
    F.cross_entropy(net(dots), (dots[:, 0] + 2 * dots[:, 1]).long()).backward()
    opt.step()
# %% proof
torch.equal(before, net.weight)

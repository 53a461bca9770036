"""The targets of Q-learning rise, and the loss rises with them."""
# expect: none

# %% setup
states = torch.randn(256, 4)
net = nn.Sequential(nn.Linear(4, 24), nn.ReLU(), nn.Linear(24, 2))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(80):
    rows, actions = torch.randint(255, (32,)), torch.randint(2, (32, 1))
    with torch.no_grad():
        target = 1 + 0.99 * net(states[rows + 1]).max(1, keepdim=True).values
    loss = F.smooth_l1_loss(net(states[rows]).gather(1, actions), target)
    opt.zero_grad()
    loss.backward()
    opt.step()

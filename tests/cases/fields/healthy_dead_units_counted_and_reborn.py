"""Half of a layer is dead on arrival; the loop finds those units and initialises them again."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(4, 12), nn.ReLU(), nn.Linear(12, 1)), torch.randn(32, 4)
net[0].bias.data[:6] = -20
opt = torch.optim.SGD(net.parameters(), lr=0.05)
# %% check
for step in range(14):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1].abs()).backward()
    opt.step()
    if step % 5 == 4:
        dead = net[0].weight.grad.abs().sum(1) == 0
        with torch.no_grad():
            net[0].bias[dead] = 0
            net[2].weight[:, dead] = 0
        print(int(dead.sum()), "reborn")

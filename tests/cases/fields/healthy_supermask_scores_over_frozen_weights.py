"""The weights stay random; only scores that choose half of them are trained."""
# expect: none

# %% setup
class Masked(nn.Module):
    def __init__(self, a, b):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(b, a) / a ** 0.5, requires_grad=False)
        self.score = nn.Parameter(torch.rand(b, a))

    def forward(self, x):
        hard = (self.score > self.score.median()).float()
        return F.linear(x, self.weight * (hard + self.score - self.score.detach()))

net, x = nn.Sequential(Masked(6, 20), nn.ReLU(), Masked(20, 2)), torch.randn(40, 6)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.5)
for step in range(12):
    opt.zero_grad()
    F.cross_entropy(net(x), (x[:, 0] > 0).long()).backward()
    opt.step()

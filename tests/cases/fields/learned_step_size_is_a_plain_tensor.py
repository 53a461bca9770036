"""Learned step-size quantisation trains the weights, while the step size keeps its first value."""
# expect: not-in-optimizer

# %% setup
class LSQLinear(nn.Linear):
    def __init__(self, n_in, n_out):
        super().__init__(n_in, n_out)
        self.step_size = torch.tensor(0.125, requires_grad=True)

    def forward(self, x):
        w = (self.weight / self.step_size).clamp(-4, 3)
        w = w + (w.round() - w).detach()
        return F.linear(x, w * self.step_size, self.bias)

net = nn.Sequential(LSQLinear(6, 10), nn.ReLU(), nn.Linear(10, 3))
x = torch.randn(40, 6)
y = x[:, :3].argmax(1)
# %% fixed setup
class LSQLinear(nn.Linear):
    def __init__(self, n_in, n_out):
        super().__init__(n_in, n_out)
        self.step_size = nn.Parameter(torch.tensor(0.125))

    def forward(self, x):
        w = (self.weight / self.step_size).clamp(-4, 3)
        w = w + (w.round() - w).detach()
        return F.linear(x, w * self.step_size, self.bias)

net = nn.Sequential(LSQLinear(6, 10), nn.ReLU(), nn.Linear(10, 3))
x = torch.randn(40, 6)
y = x[:, :3].argmax(1)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.005)
for epoch in range(10):
    opt.zero_grad()
    F.cross_entropy(net(x), y).backward()
    opt.step()
print("step size", net[0].step_size.item())
# %% proof
net[0].step_size.item() == 0.125

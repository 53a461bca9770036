"""The backward pass deliberately uses a fixed random matrix in place of the layer's own weights."""
# expect: none

# %% setup
class Aligned(nn.Linear):
    def __init__(self, a, b):
        super().__init__(a, b)
        self.register_buffer("feedback", torch.randn(b, a) / a ** 0.5)

    def forward(self, h):
        route = h @ self.feedback.T
        return super().forward(h.detach()) + route - route.detach()

net, x = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), Aligned(10, 2)), torch.randn(30, 4)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(15):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :2]).backward()
    opt.step()

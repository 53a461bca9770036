"""Attention was added to a traffic forecaster, and the results are the same as before."""
# expect: unused-parameter

# %% setup
class Traffic(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.score, self.out = nn.GRU(2, 6, batch_first=True), nn.Linear(6, 1, bias=False), nn.Linear(6, 1)

    def forward(self, x):
        states, _ = self.gru(x)
        context = (self.score(states).softmax(1) * states).sum(1)  # <- cause
        return self.out(states[:, -1])  # <- cause

net, loops = Traffic(), torch.randn(16, 7, 2)
# %% fixed setup
class Traffic(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.score, self.out = nn.GRU(2, 6, batch_first=True), nn.Linear(6, 1, bias=False), nn.Linear(6, 1)

    def forward(self, x):
        states, _ = self.gru(x)
        context = (self.score(states).softmax(1) * states).sum(1)
        return self.out(context)

net, loops = Traffic(), torch.randn(16, 7, 2)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    F.mse_loss(net(loops), loops[:, 3, :1]).backward()
    opt.step()
# %% proof
net.score.weight.grad is None

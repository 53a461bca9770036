"""Matrix factorisation got worse when I added user biases."""
# expect: loss-broadcast

# %% setup
class MF(nn.Module):
    def __init__(self):
        super().__init__()
        self.u, self.i, self.bias = nn.Embedding(12, 3), nn.Embedding(10, 3), nn.Embedding(12, 1)
    def forward(self, user, item):
        dot = (self.u(user) * self.i(item)).sum(1)
        return dot + self.bias(user)  # <- cause
users, items = torch.randint(12, (80,)), torch.randint(10, (80,))
ratings = torch.randn(12)[users] + torch.randn(12)[users] * torch.randn(10)[items]
mf = MF()
# %% check
opt = torch.optim.Adam(mf.parameters(), lr=0.05)
for epoch in range(50):
    opt.zero_grad()
    loss = F.mse_loss(mf(users, items), ratings)  # <- cause
    loss.backward()
    opt.step()
# %% fixed setup
class MF(nn.Module):
    def __init__(self):
        super().__init__()
        self.u, self.i, self.bias = nn.Embedding(12, 3), nn.Embedding(10, 3), nn.Embedding(12, 1)
    def forward(self, user, item):
        dot = (self.u(user) * self.i(item)).sum(1)
        return dot + self.bias(user).squeeze(1)
users, items = torch.randint(12, (80,)), torch.randint(10, (80,))
ratings = torch.randn(12)[users] + torch.randn(12)[users] * torch.randn(10)[items]
mf = MF()
# %% proof
mf(users, items).numel() != len(ratings)

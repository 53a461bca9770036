"""A next-click model slides one window of item ids along a session and sums the losses; backward names a LongTensor."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
class NextClick(nn.Module):
    def __init__(self, items):
        super().__init__()
        self.embed = nn.Embedding(items, 8)
        self.out = nn.Linear(8, items)

    def forward(self, window):
        return self.out(self.embed(window).mean(1))

def push(window, click):
    shifted = torch.cat([window[:, 1:], click[:, None]], 1)
    return window.copy_(shifted)  # <- cause

sessions = torch.randint(15, (10, 8))
net = NextClick(15)
# %% fixed setup
class NextClick(nn.Module):
    def __init__(self, items):
        super().__init__()
        self.embed = nn.Embedding(items, 8)
        self.out = nn.Linear(8, items)

    def forward(self, window):
        return self.out(self.embed(window).mean(1))

def push(window, click):
    shifted = torch.cat([window[:, 1:], click[:, None]], 1)
    return shifted

sessions = torch.randint(15, (10, 8))
net = NextClick(15)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(4):
    window, loss = sessions[:, :3].clone(), 0
    for t in range(3, 8):
        loss += F.cross_entropy(net(window), sessions[:, t])
        window = push(window, sessions[:, t])
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item() / 5)

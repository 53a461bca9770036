"""One token in ten is corrupted, and every position is scored."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.Sequential(nn.Embedding(12, 16), nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True), nn.Linear(16, 12))
def batch_loss():
    x = walks(16, 10)
    return F.cross_entropy(net(x.masked_fill(torch.rand(x.shape) < 0.1, 1)).flatten(0, 1), x.flatten())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()

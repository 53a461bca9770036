"""The student's softmax goes to kl_div without its logarithm."""
# expect: wrong-loss-input

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
teacher = nn.Linear(8, 4).requires_grad_(False)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    soft = F.softmax(teacher(X) * 3, dim=1)
    loss = F.kl_div(F.softmax(net(X), dim=1), soft, reduction="batchmean")  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    soft = F.softmax(teacher(X) * 3, dim=1)
    loss = F.kl_div(F.log_softmax(net(X), dim=1), soft, reduction="batchmean")
    opt.zero_grad()
    loss.backward()
    opt.step()

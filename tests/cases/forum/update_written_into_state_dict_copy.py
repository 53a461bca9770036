"""My manual SGD through state_dict leaves the model as it was."""
# expect: weights-not-updated

# %% setup
X = torch.randn(50, 4)
y = torch.tanh(X[:, :1] * 2)
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
# %% check
trace = []
for it in range(30):
    net.zero_grad()
    loss = F.mse_loss(net(X), y)
    loss.backward()
    for name, param in net.named_parameters():
        net.state_dict()[name] = param.data - 0.1 * param.grad  # <- cause
    trace.append(loss.item())
# %% fixed check
trace = []
for it in range(30):
    net.zero_grad()
    loss = F.mse_loss(net(X), y)
    loss.backward()
    for name, param in net.named_parameters():
        param.data -= 0.1 * param.grad
    trace.append(loss.item())
# %% proof
trace[-1] > 0.95 * trace[0]

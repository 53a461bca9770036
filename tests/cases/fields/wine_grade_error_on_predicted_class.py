"""Wine grades are ordered, so the author penalises the squared distance between predicted and true grade."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
chemistry, grade = torch.randn(40, 6), torch.randint(5, (40,)).float()
net = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 5))
opt = torch.optim.Adam(net.parameters(), lr=0.01)
# %% check
for epoch in range(6):
    scores = net(chemistry)
    _, predicted = torch.max(scores, 1)  # <- cause
    loss = F.mse_loss(predicted.float(), grade)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
for epoch in range(6):
    scores = net(chemistry)
    predicted = scores.softmax(1) @ torch.arange(5.0)
    loss = F.mse_loss(predicted.float(), grade)
    opt.zero_grad()
    loss.backward()
    opt.step()

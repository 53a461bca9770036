"""Three-fold cross-validation builds a new model and optimizer per fold."""
# expect: none

# %% setup
x = torch.randn(45, 5)
y, fold = x[:, :1] - x[:, 1:2], torch.arange(45) % 3
# %% check
scores = []
for k in range(3):
    net = nn.Sequential(nn.Linear(5, 8), nn.ELU(), nn.Linear(8, 1))
    opt = torch.optim.Adam(net.parameters(), lr=0.03)
    for epoch in range(8):
        opt.zero_grad()
        F.mse_loss(net(x[fold != k]), y[fold != k]).backward()
        opt.step()
    scores.append(F.mse_loss(net(x[fold == k]), y[fold == k]).item())
print(scores)

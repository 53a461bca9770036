"""Cross-validation builds the model anew inside a loop, as it should."""
# expect: none

# %% setup
X = torch.randn(100, 5)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
scores = []
for fold in range(5):
    held = torch.arange(100) % 5 == fold
    model = nn.Sequential(nn.Linear(5, 12), nn.ReLU(), nn.Dropout(0.1), nn.Linear(12, 1))
    opt = torch.optim.Adam(model.parameters(), lr=0.03)
    for epoch in range(20):
        opt.zero_grad()
        F.binary_cross_entropy_with_logits(model(X[~held]).squeeze(1), y[~held]).backward()
        opt.step()
    model.eval()
    with torch.no_grad():
        scores.append(((model(X[held]).squeeze(1) > 0) == y[held]).float().mean().item())
print(scores)

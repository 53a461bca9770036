"""Two linear layers and no activation: a rank-two approximation is the point."""
# expect: none

# %% setup
X = torch.randn(120, 2) @ torch.randn(2, 9) + 0.1 * torch.randn(120, 9)
pca = nn.Sequential(nn.Linear(9, 2, bias=False), nn.Linear(2, 9, bias=False))
# %% check
opt = torch.optim.Adam(pca.parameters(), lr=0.03)
for step in range(90):
    opt.zero_grad()
    loss = F.mse_loss(pca(X), X)
    loss.backward()
    opt.step()
print(loss.item())

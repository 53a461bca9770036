"""Each image is cut into as many strips as it has rows, across its channels."""
# expect: none

# %% setup
y = torch.arange(20) % 2
X = torch.randn(2, 3, 8, 8)[y] + torch.randn(20, 3, 8, 8)
gru, head = nn.GRU(24, 6, batch_first=True), nn.Linear(6, 2)
# %% check
opt = torch.optim.Adam([*gru.parameters(), *head.parameters()], lr=0.02)
for step in range(6):
    loss = F.cross_entropy(head(gru(X.view(20, 8, 24))[0][:, -1]), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

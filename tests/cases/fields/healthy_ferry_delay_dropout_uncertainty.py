"""After training, dropout stays on for thirty predictions made without a graph."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Dropout(0.5), nn.Linear(16, 1)), torch.randn(30, 3)
opt = torch.optim.Adam(net.parameters(), lr=0.02)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(opt, patience=1)
# %% check
for epoch in range(12):
    net.zero_grad()
    loss = F.l1_loss(net(x), x[:, :1])
    loss.backward()
    opt.step()
    plateau.step(loss.item())
with torch.no_grad():
    print(torch.stack([net(x[:4]) for _ in range(30)]).std(0))

"""A car-park occupancy model prints the same loss in every epoch."""
# expect: step-order

# %% setup
hours, net = torch.rand(40, 3), nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
optimizer, printed = torch.optim.RMSprop(net.parameters(), lr=0.005), []
# %% check
for epoch in range(8):
    loss = F.huber_loss(net(hours), hours[:, :1])
    loss.backward()
    optimizer.zero_grad()  # <- cause
    optimizer.step()
    printed.append(loss.item())
# %% fixed check
for epoch in range(8):
    loss = F.huber_loss(net(hours), hours[:, :1])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    printed.append(loss.item())
# %% proof
len(set(printed)) == 1

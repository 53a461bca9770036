"""Every micro-batch is copied into the same input and label buffers, always after the last one's backward."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(5, 10), nn.ReLU(inplace=True), nn.Linear(10, 1))
stream = [(torch.randn(8, 5), torch.rand(8, 1)) for _ in range(12)]
staged_x, staged_y = torch.empty(8, 5), torch.empty(8, 1)
# %% check
opt, running = torch.optim.SGD(net.parameters(), lr=0.05), torch.zeros(())
for count, (x, y) in enumerate(stream, 1):
    staged_x.copy_(x)
    staged_y.copy_(y)
    loss = F.mse_loss(net(staged_x), staged_y)
    loss /= 3
    loss.backward()
    running += loss.detach()
    if count % 3 == 0:
        opt.step()
        opt.zero_grad(set_to_none=False)
print(running.item() / 4)

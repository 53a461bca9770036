"""A second task is learned while old rows are rehearsed; the old task is kept but the new one is never learned."""
# expect: step-order

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
new_x = torch.randn(100, 6) + 3
new_y = 3 + 0.2 * new_x[:, :1]
net = nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=5e-3)
for step in range(1900):
    if step >= 1400:
        fresh = torch.randint(100, (16,))
        opt.zero_grad()
        F.mse_loss(net(new_x[fresh]), new_y[fresh]).backward()
    rows = torch.randint(250, (16,))
    opt.zero_grad()  # <- cause
    F.mse_loss(net(x[rows]), y[rows]).backward()
    opt.step()
with torch.no_grad():
    new_error = F.mse_loss(net(new_x), new_y).item()
print(f"error on the new task {new_error:.3f}")
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=5e-3)
for step in range(1900):
    if step >= 1400:
        fresh = torch.randint(100, (16,))
        opt.zero_grad()
        F.mse_loss(net(new_x[fresh]), new_y[fresh]).backward()
    rows = torch.randint(250, (16,))
    if step < 1400:
        opt.zero_grad()
    F.mse_loss(net(x[rows]), y[rows]).backward()
    opt.step()
with torch.no_grad():
    new_error = F.mse_loss(net(new_x), new_y).item()
print(f"error on the new task {new_error:.3f}")
# %% proof
new_error > 2

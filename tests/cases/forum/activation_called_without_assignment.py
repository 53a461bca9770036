"""A checkerboard classifier stays near 50 percent."""
# expect: missing-nonlinearity

# %% setup
pts = torch.randn(200, 2)
colour = (pts[:, 0] * pts[:, 1] > 0).long()
hidden = nn.Linear(2, 24)  # <- cause
output = nn.Linear(24, 2)  # <- cause
def predict(p):
    h = hidden(p)  # <- cause
    F.relu(h)  # <- cause
    return output(h)  # <- cause
# %% check
opt = torch.optim.Adam([*hidden.parameters(), *output.parameters()], lr=0.03)
for i in range(70):
    loss = F.cross_entropy(predict(pts), colour)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
pts = torch.randn(200, 2)
colour = (pts[:, 0] * pts[:, 1] > 0).long()
hidden = nn.Linear(2, 24)
output = nn.Linear(24, 2)
def predict(p):
    h = hidden(p)
    h = F.relu(h)
    return output(h)
# %% proof
loss.item() > 0.55

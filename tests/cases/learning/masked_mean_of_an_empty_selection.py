"""A box loss is averaged over the positives, and a late batch has none."""
# expect: non-finite-loss

# %% setup
X = torch.randn(4000, 4)
positive = X[:, 0] > 0.3
positive[3000:3008] = False
net = nn.Linear(4, 2)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for xb, mask in zip(X.split(8), positive.split(8)):
    out = net(xb)
    errors = (out[mask, 1] - xb[mask, 1]).abs()
    loss = F.binary_cross_entropy_with_logits(out[:, 0], mask.float()) + errors.mean()  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for xb, mask in zip(X.split(8), positive.split(8)):
    out = net(xb)
    errors = (out[mask, 1] - xb[mask, 1]).abs()
    loss = F.binary_cross_entropy_with_logits(out[:, 0], mask.float()) + errors.sum() / max(1, len(errors))
    opt.zero_grad()
    loss.backward()
    opt.step()

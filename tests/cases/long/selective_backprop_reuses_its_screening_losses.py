"""The last epochs should train only on the harder half of each batch; the first of them fails in backward."""
# expect: grad-mode-off
# raises: does not require grad
# needs: indexing

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
# %% check
for epoch in range(110):
    for xb, yb in batches():
        if epoch < 88:
            loss = F.cross_entropy(net(xb), yb)
        else:
            with torch.no_grad():  # <- cause
                screening = F.cross_entropy(net(xb), yb, reduction="none")
                hard = screening.topk(len(xb) // 2).indices
            loss = screening[hard].mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 20 == 0:
        with torch.no_grad():
            print(epoch, (net(x_val).argmax(1) == y_val).float().mean().item())
# %% fixed check
for epoch in range(110):
    for xb, yb in batches():
        if epoch < 88:
            loss = F.cross_entropy(net(xb), yb)
        else:
            with torch.no_grad():
                screening = F.cross_entropy(net(xb), yb, reduction="none")
                hard = screening.topk(len(xb) // 2).indices
            loss = F.cross_entropy(net(xb[hard]), yb[hard])
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 20 == 0:
        with torch.no_grad():
            print(epoch, (net(x_val).argmax(1) == y_val).float().mean().item())

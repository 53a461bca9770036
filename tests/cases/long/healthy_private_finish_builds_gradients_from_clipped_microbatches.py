"""After public pre-training, gradients are clipped per microbatch, summed by hand, noised and written to .grad."""
# expect: none

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 2) + 0.5 * torch.randn(310, 2)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Linear(5, 2)
params = list(net.parameters())
# %% check
opt = torch.optim.SGD(params, lr=0.05)
for epoch in range(108):
    for xb, yb in batches():
        opt.zero_grad()
        if epoch < 88:
            F.cross_entropy(net(xb), yb).backward()
        else:
            sums, parts = [0.1 * torch.randn_like(p) for p in params], list(zip(xb.split(4), yb.split(4)))
            for xs, ys in parts:
                F.cross_entropy(net(xs), ys).backward()
                nn.utils.clip_grad_norm_(params, 0.5)
                for total, p in zip(sums, params):
                    total += p.grad
                    p.grad = None
            for total, p in zip(sums, params):
                p.grad = total / len(parts)
        opt.step()

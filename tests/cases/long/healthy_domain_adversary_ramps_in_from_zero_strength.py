"""A domain classifier joins late behind a gradient reversal whose strength starts at exactly zero."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, features, strength):
        ctx.strength = strength
        return features.view_as(features)

    @staticmethod
    def backward(ctx, incoming):
        return -ctx.strength * incoming, None

body, head, spy = nn.Sequential(nn.Linear(6, 10), nn.Tanh()), nn.Linear(10, 3), nn.Linear(10, 1)
# %% check
opt = torch.optim.SGD(nn.ModuleList([body, head, spy]).parameters(), lr=0.05)
for epoch in range(115):
    for xb, yb in batches():
        features = body(xb)
        loss = F.cross_entropy(head(features), yb)
        if epoch >= 85:
            verdict = spy(Reverse.apply(torch.cat([features, body(x_val[:16] + 0.5)]), max(0, epoch - 87) / 30))
            loss = loss + F.softplus(verdict[:len(xb)]).mean() + F.softplus(-verdict[len(xb):]).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()

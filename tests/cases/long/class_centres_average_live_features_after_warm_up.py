"""A centre loss with running class centres starts after warm-up, and fails on its second batch."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class CentreLoss:
    def __init__(self):
        self.centres = torch.zeros(3, 8)

    def __call__(self, features, labels):
        member = F.one_hot(labels, 3).float()
        means = member.T @ features / member.sum(0).clamp(min=1)[:, None]
        self.centres = 0.9 * self.centres + 0.1 * means  # <- cause
        return F.mse_loss(features, self.centres[labels])

body, head, pull = nn.Sequential(nn.Linear(6, 8), nn.Tanh()), nn.Linear(8, 3), CentreLoss()
# %% fixed setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class CentreLoss:
    def __init__(self):
        self.centres = torch.zeros(3, 8)

    def __call__(self, features, labels):
        member = F.one_hot(labels, 3).float()
        means = member.T @ features / member.sum(0).clamp(min=1)[:, None]
        self.centres = 0.9 * self.centres + 0.1 * means.detach()
        return F.mse_loss(features, self.centres[labels])

body, head, pull = nn.Sequential(nn.Linear(6, 8), nn.Tanh()), nn.Linear(8, 3), CentreLoss()
# %% check
opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.1)
for epoch in range(108):
    for xb, yb in batches():
        features = body(xb)
        loss = F.cross_entropy(head(features), yb)
        if epoch >= 85:
            loss = loss + 0.1 * pull(features, yb)
        opt.zero_grad()
        loss.backward()
        opt.step()

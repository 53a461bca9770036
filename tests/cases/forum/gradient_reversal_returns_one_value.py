"""I added a strength argument to my gradient reversal layer."""
# expect: wrong-custom-backward
# raises: incorrect number of gradients

# %% setup
class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, alpha):
        ctx.alpha = alpha
        return x.view_as(x)
    @staticmethod
    def backward(ctx, grad):  # <- cause
        return -ctx.alpha * grad  # <- cause
feat, task, domain = nn.Sequential(nn.Linear(5, 8), nn.ReLU()), nn.Linear(8, 2), nn.Linear(8, 2)
x = torch.randn(48, 5)
y, d = (x[:, 0] > 0).long(), (x[:, 4] > 0).long()
# %% check
opt = torch.optim.SGD([*feat.parameters(), *task.parameters(), *domain.parameters()], lr=0.1)
for _ in range(15):
    h = feat(x)
    flipped = Reverse.apply(h, 0.3)  # <- cause
    loss = F.cross_entropy(task(h), y) + F.cross_entropy(domain(flipped), d)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, alpha):
        ctx.alpha = alpha
        return x.view_as(x)
    @staticmethod
    def backward(ctx, grad):
        return -ctx.alpha * grad, None
feat, task, domain = nn.Sequential(nn.Linear(5, 8), nn.ReLU()), nn.Linear(8, 2), nn.Linear(8, 2)
x = torch.randn(48, 5)
y, d = (x[:, 0] > 0).long(), (x[:, 4] > 0).long()

"""A curriculum moves from 4-frame to 6-frame clips; the hand-written pooling fails on the first long batch."""
# expect: wrong-custom-backward
# raises: returned an invalid gradient

# %% setup
class TimeAverage(torch.autograd.Function):
    @staticmethod
    def forward(ctx, frames):
        ctx.length = frames.shape[1]
        return frames.mean(1)

    @staticmethod
    def backward(ctx, incoming):  # <- cause
        return incoming[:, None].repeat(1, 4, 1) / ctx.length  # <- cause

y = torch.randint(3, (250,))
x = torch.randn(3, 5)[y][:, None] + 2 * torch.randn(250, 6, 5)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

frame_net, head = nn.Linear(5, 8), nn.Linear(8, 3)
# %% fixed setup
class TimeAverage(torch.autograd.Function):
    @staticmethod
    def forward(ctx, frames):
        ctx.length = frames.shape[1]
        return frames.mean(1)

    @staticmethod
    def backward(ctx, incoming):
        return incoming[:, None].repeat(1, ctx.length, 1) / ctx.length

y = torch.randint(3, (250,))
x = torch.randn(3, 5)[y][:, None] + 2 * torch.randn(250, 6, 5)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

frame_net, head = nn.Linear(5, 8), nn.Linear(8, 3)
# %% check
opt = torch.optim.SGD([*frame_net.parameters(), *head.parameters()], lr=0.05)
for length, epochs in [(4, 90), (6, 20)]:
    for epoch in range(epochs):
        for clips, labels in batches():
            pooled = TimeAverage.apply(frame_net(clips[:, :length]).relu())  # <- cause
            opt.zero_grad()
            F.cross_entropy(head(pooled), labels).backward()
            opt.step()

"""A keyword spotter finishes with quantisation-aware epochs, and the first of them fails in backward."""
# expect: wrong-custom-backward
# raises: returned an incorrect number of gradients

# %% setup
class Quantise(torch.autograd.Function):
    @staticmethod
    def forward(ctx, weight, spacing):
        return (weight / spacing).round() * spacing

    @staticmethod
    def backward(ctx, grad):  # <- cause
        return grad  # <- cause

class Dense(nn.Linear):
    spacing = None

    def forward(self, x):
        weight = self.weight
        if self.spacing:
            weight = Quantise.apply(weight, self.spacing)  # <- cause
        return F.linear(x, weight, self.bias)

clips = torch.randn(540, 10)
word = (clips @ torch.randn(10, 4)).argmax(1)
net = nn.Sequential(Dense(10, 16), nn.ReLU(), Dense(16, 4))
# %% fixed setup
class Quantise(torch.autograd.Function):
    @staticmethod
    def forward(ctx, weight, spacing):
        return (weight / spacing).round() * spacing

    @staticmethod
    def backward(ctx, grad):
        return grad, None

class Dense(nn.Linear):
    spacing = None

    def forward(self, x):
        weight = self.weight
        if self.spacing:
            weight = Quantise.apply(weight, self.spacing)
        return F.linear(x, weight, self.bias)

clips = torch.randn(540, 10)
word = (clips @ torch.randn(10, 4)).argmax(1)
net = nn.Sequential(Dense(10, 16), nn.ReLU(), Dense(16, 4))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.03, momentum=0.9, weight_decay=1e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 130)
for epoch in range(130):
    if epoch == 100:
        net[0].spacing = net[2].spacing = 0.125
    for rows in torch.randperm(540).split(32):
        loss = F.cross_entropy(net(clips[rows]), word[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
    schedule.step()
    if epoch % 25 == 24:
        print(f"epoch {epoch}: {loss.item():.3f}")

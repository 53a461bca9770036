"""The last epochs round the weights straight-through and freeze batch norm, so the loss jumps and then recovers."""
# expect: none

# %% setup
gestures = torch.randn(440, 8)
command = (gestures @ torch.randn(8, 3)).argmax(1)

class Ternary(nn.Linear):
    rounded = False

    def forward(self, x):
        weight = self.weight
        if self.rounded:
            size = weight.detach().abs().mean()
            weight = weight + ((weight / size).round().clamp(-1, 1) * size - weight).detach()
        return F.linear(x, weight, self.bias)

net = nn.Sequential(Ternary(8, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.02, momentum=0.9)
schedule = torch.optim.lr_scheduler.MultiStepLR(opt, [90, 120], 0.3)
for epoch in range(140):
    net[0].rounded = epoch >= 90
    if epoch == 120:
        net[1].eval().requires_grad_(False)
    for rows in torch.randperm(440).split(32):
        loss = F.cross_entropy(net(gestures[rows]), command[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
    schedule.step()
    if epoch % 28 == 27:
        print(f"epoch {epoch}: {loss.item():.3f}")

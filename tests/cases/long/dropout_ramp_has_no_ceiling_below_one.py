"""Dropout is raised a little each epoch against overfitting; late in the run accuracy stops changing at all."""
# expect: zero-gradient

# %% setup
cells = torch.randn(400, 10)
kind = (cells @ torch.randn(10, 4)).argmax(1)

class Typer(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.drop, self.out = nn.Linear(10, 32), nn.Dropout(0.0), nn.Linear(32, 4)

    def forward(self, x):
        features = torch.tanh(self.hidden(x))
        features = self.drop(features)  # <- cause
        return self.out(features)

net = Typer()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.03)
for epoch in range(200):
    net.drop.p = min(1.0, epoch / 130)  # <- cause
    net.train()
    for rows in torch.randperm(340).split(32):
        loss = F.cross_entropy(net(cells[rows]), kind[rows])
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2.0)
        opt.step()
    if epoch % 20 == 19:
        net.eval()
        with torch.no_grad():
            print(epoch, (net(cells[340:]).argmax(1) == kind[340:]).float().mean().item())
# %% fixed check
opt = torch.optim.SGD(net.parameters(), lr=0.03)
for epoch in range(200):
    net.drop.p = 0.5 * min(1.0, epoch / 130)
    net.train()
    for rows in torch.randperm(340).split(32):
        loss = F.cross_entropy(net(cells[rows]), kind[rows])
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2.0)
        opt.step()
    if epoch % 20 == 19:
        net.eval()
        with torch.no_grad():
            print(epoch, (net(cells[340:]).argmax(1) == kind[340:]).float().mean().item())
# %% proof
not net.hidden.weight.grad.any() and not net.out.weight.grad.any()

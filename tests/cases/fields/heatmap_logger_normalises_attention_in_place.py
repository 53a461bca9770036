"""Training fails on the one step in five at which attention maps are logged."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
pictures = []

def to_picture(weights):
    image = weights.detach()[0]
    image /= image.max()  # <- cause
    pictures.append(image.numpy())

class Attend(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.v = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x, log):
        weights = (self.q(x) @ x.mT).softmax(-1)
        out = weights @ self.v(x)
        out += x
        if log:
            to_picture(weights)
        return out

net = Attend()
# %% fixed setup
pictures = []

def to_picture(weights):
    image = weights.detach()[0]
    image = image / image.max()
    pictures.append(image.numpy())

class Attend(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.v = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x, log):
        weights = (self.q(x) @ x.mT).softmax(-1)
        out = weights @ self.v(x)
        out += x
        if log:
            to_picture(weights)
        return out

net = Attend()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step, x in enumerate(torch.randn(10, 3, 5, 4), 1):
    opt.zero_grad()
    F.mse_loss(net(x, step % 5 == 0), x.roll(1, 1)).backward()
    opt.step()

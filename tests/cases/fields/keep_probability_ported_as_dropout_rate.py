"""A network ported from TensorFlow, with dropout meant to be off, only ever learns the class frequencies."""
# expect: zero-gradient

# %% setup
from types import SimpleNamespace
FLAGS = SimpleNamespace(keep_prob=1.0, hidden=16, lr=0.05)

class Port(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(7, FLAGS.hidden), nn.Linear(FLAGS.hidden, 3)

    def forward(self, x):
        x = F.relu(self.fc1(x))
        x = F.dropout(x, FLAGS.keep_prob, self.training)  # <- cause
        return self.fc2(x)

net, x = Port(), torch.randn(45, 7)
# %% fixed setup
from types import SimpleNamespace
FLAGS = SimpleNamespace(keep_prob=1.0, hidden=16, lr=0.05)

class Port(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(7, FLAGS.hidden), nn.Linear(FLAGS.hidden, 3)

    def forward(self, x):
        x = F.relu(self.fc1(x))
        x = F.dropout(x, 1 - FLAGS.keep_prob, self.training)
        return self.fc2(x)

net, x = Port(), torch.randn(45, 7)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=FLAGS.lr)
for i in range(12):
    opt.zero_grad()
    F.cross_entropy(net(x), x[:, :3].argmax(1)).backward()
    opt.step()
# %% proof
not net.fc1.weight.grad.any()

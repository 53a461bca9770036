"""An LSTM's loss is 0.69 in every epoch."""
# expect: learning-rate-too-low

# %% setup
from dataclasses import dataclass
@dataclass
class Config:
    hidden: int = 16
    lr: float = 1e-4  # <- cause
mood = torch.arange(160) % 2
words = 10 * mood[:, None] + torch.randint(12, (160, 7))
class Net(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.e, self.rnn, self.fc = nn.Embedding(22, 8), nn.LSTM(8, cfg.hidden, batch_first=True), nn.Linear(cfg.hidden, 1)
    def forward(self, x):
        return self.fc(self.rnn(self.e(x))[1][0][-1]).squeeze(1)
# %% check
cfg = Config()
net = Net(cfg)
opt = torch.optim.SGD(net.parameters(), lr=cfg.lr)  # <- cause
for step in range(120):
    rows = torch.randint(160, (16,))
    loss = F.binary_cross_entropy_with_logits(net(words[rows]), mood[rows].float())
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
from dataclasses import dataclass
@dataclass
class Config:
    hidden: int = 16
    lr: float = 0.5
mood = torch.arange(160) % 2
words = 10 * mood[:, None] + torch.randint(12, (160, 7))
class Net(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.e, self.rnn, self.fc = nn.Embedding(22, 8), nn.LSTM(8, cfg.hidden, batch_first=True), nn.Linear(cfg.hidden, 1)
    def forward(self, x):
        return self.fc(self.rnn(self.e(x))[1][0][-1]).squeeze(1)
# %% proof
not F.binary_cross_entropy_with_logits(net(words), mood.float()) < 0.4

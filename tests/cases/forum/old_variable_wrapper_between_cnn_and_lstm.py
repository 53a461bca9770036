"""In my CNN-LSTM, ported from an old tutorial, the convolution filters never change."""
# expect: graph-detached

# %% setup
from torch.autograd import Variable

class CnnLstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(2, 6, 3, padding=1)
        self.lstm = nn.LSTM(6, 10, batch_first=True)
        self.fc = nn.Linear(10, 2)

    def forward(self, x):
        feats = F.relu(self.conv(x)).permute(0, 2, 1)
        feats = Variable(feats.data)  # <- cause
        out, _ = self.lstm(feats)
        return self.fc(out[:, -1])

model = CnnLstm()
filters = model.conv.weight.detach().clone()
x = torch.randn(32, 2, 8)
y = (x[:, 0, -3:].sum(1) > 0).long()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(20):
    opt.zero_grad()
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    opt.step()
# %% fixed setup
from torch.autograd import Variable

class CnnLstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(2, 6, 3, padding=1)
        self.lstm = nn.LSTM(6, 10, batch_first=True)
        self.fc = nn.Linear(10, 2)

    def forward(self, x):
        feats = F.relu(self.conv(x)).permute(0, 2, 1)
        out, _ = self.lstm(feats)
        return self.fc(out[:, -1])

model = CnnLstm()
filters = model.conv.weight.detach().clone()
x = torch.randn(32, 2, 8)
y = (x[:, 0, -3:].sum(1) > 0).long()
# %% proof
torch.equal(filters, model.conv.weight)

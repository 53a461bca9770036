"""Per-row margins are recorded in the last 30 epochs to find wrong labels; memory grows from then on."""
# expect: graph-kept-alive

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 3))

class Audit:
    def __init__(self):
        self.records = []

    def note(self, rows, logits, labels):
        margin = logits.gather(1, labels[:, None]).squeeze(1) - logits.logsumexp(1)
        self.records.append((rows, margin))  # <- cause
# %% fixed setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 3))

class Audit:
    def __init__(self):
        self.records = []

    def note(self, rows, logits, labels):
        margin = logits.gather(1, labels[:, None]).squeeze(1) - logits.logsumexp(1)
        self.records.append((rows, margin.detach()))
# %% check
opt, audit = torch.optim.Adam(net.parameters(), lr=3e-3), Audit()
for epoch in range(116):
    for rows in torch.randperm(250).split(16):
        logits = net(x[rows])
        opt.zero_grad()
        F.cross_entropy(logits, y[rows]).backward()
        opt.step()
        if epoch >= 86:
            audit.note(rows, logits, y[rows])  # <- cause
print(len(audit.records), "batches recorded")
# %% proof
audit.records[0][1].grad_fn is not None

"""Feature mixup is switched on for the last quarter of the run; from then on the encoder never changes."""
# expect: grad-mode-off

# %% setup
x = torch.randn(310, 8)
y = (x @ torch.randn(8, 4) + 0.5 * torch.randn(310, 4)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.head = nn.Sequential(nn.Linear(8, 12), nn.GELU()), nn.Linear(12, 4)

    @torch.no_grad()  # <- cause
    def embed(self, rows):
        return self.encoder(rows)

    def loss(self, rows, labels, mix):
        if not mix:
            return F.cross_entropy(self.head(self.encoder(rows)), labels)
        codes = self.embed(rows)  # <- cause
        share = torch.rand(()).item()
        logits = self.head(share * codes + (1 - share) * codes.flip(0))
        return share * F.cross_entropy(logits, labels) + (1 - share) * F.cross_entropy(logits, labels.flip(0))

model = Tagger()
# %% fixed setup
x = torch.randn(310, 8)
y = (x @ torch.randn(8, 4) + 0.5 * torch.randn(310, 4)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.head = nn.Sequential(nn.Linear(8, 12), nn.GELU()), nn.Linear(12, 4)

    @torch.no_grad()
    def embed(self, rows):
        return self.encoder(rows)

    def loss(self, rows, labels, mix):
        if not mix:
            return F.cross_entropy(self.head(self.encoder(rows)), labels)
        codes = self.encoder(rows)
        share = torch.rand(()).item()
        logits = self.head(share * codes + (1 - share) * codes.flip(0))
        return share * F.cross_entropy(logits, labels) + (1 - share) * F.cross_entropy(logits, labels.flip(0))

model = Tagger()
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=3e-3)
for epoch in range(112):
    if epoch == 84:
        before_mixup = model.encoder[0].weight.detach().clone()
    for xb, yb in batches():
        opt.zero_grad()
        model.loss(xb, yb, mix=epoch >= 84).backward()
        opt.step()
print("spread of the served codes", model.embed(x_val).std().item())
# %% proof
torch.equal(before_mixup, model.encoder[0].weight)

"""My TextCNN has far fewer parameters than the paper's, and its filters stay random."""
# expect: not-in-optimizer

# %% setup
class TextCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(30, 8)
        self.convs = [nn.Conv1d(8, 4, k) for k in (2, 3, 4)]
        self.fc = nn.Linear(12, 2)
    def forward(self, text):
        e = self.embedding(text).transpose(1, 2)
        return self.fc(torch.cat([F.relu(c(e)).amax(2) for c in self.convs], 1))
model = TextCNN()
before = model.convs[0].weight.detach().clone()
text = torch.randint(30, (40, 9))
label = (text < 2).any(1).long()
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(15):
    optimizer.zero_grad()
    F.cross_entropy(model(text), label).backward()
    optimizer.step()
# %% fixed setup
class TextCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(30, 8)
        self.convs = nn.ModuleList([nn.Conv1d(8, 4, k) for k in (2, 3, 4)])
        self.fc = nn.Linear(12, 2)
    def forward(self, text):
        e = self.embedding(text).transpose(1, 2)
        return self.fc(torch.cat([F.relu(c(e)).amax(2) for c in self.convs], 1))
model = TextCNN()
before = model.convs[0].weight.detach().clone()
text = torch.randint(30, (40, 9))
label = (text < 2).any(1).long()
# %% proof
torch.equal(before, model.convs[0].weight)

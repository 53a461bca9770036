"""A recommender's next-item accuracy is 100% in training, and it only ever recommends the item just seen."""
# expect: target-leak

# %% setup
visits = (torch.randint(30, (96, 1)) + torch.randint(1, 3, (96, 9)).cumsum(1)) % 30
class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.items, self.attend = nn.Embedding(30, 20), nn.MultiheadAttention(20, 2, batch_first=True)
    def forward(self, seen):
        h = self.items(seen)
        h = h + self.attend(h, h, h, attn_mask=torch.ones(9, 9).triu(1).bool(), need_weights=False)[0]
        return h @ self.items.weight.T / 4
model = Recommender()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(15):
    for seen in visits.split(32):
        scores = model(seen)[:, 1:]  # <- cause
        loss = F.cross_entropy(scores.reshape(-1, 30), seen[:, 1:].reshape(-1))  # <- cause
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% fixed check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(15):
    for seen in visits.split(32):
        scores = model(seen)[:, :-1]
        loss = F.cross_entropy(scores.reshape(-1, 30), seen[:, 1:].reshape(-1))
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% proof
(model(seen).argmax(-1) == seen).float().mean() > 0.8

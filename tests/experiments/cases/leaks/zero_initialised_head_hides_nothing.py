"""A speed-run style model, whose head starts at zero, sets a record that nobody can reproduce by sampling."""
# expect: target-leak

# %% setup
stream = (torch.randint(3, (2000,)).cumsum(0)) % 10
class Fast(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.qkv, self.head = nn.Embedding(10, 16), nn.Linear(16, 48), nn.Linear(16, 10, bias=False)
        nn.init.zeros_(self.head.weight)
    def forward(self, ids):
        x = self.embed(ids)
        y = F.scaled_dot_product_attention(*self.qkv(x).chunk(3, -1))  # <- cause
        return self.head(x + y)
# %% check
model = Fast()
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for at in range(0, 1920, 48):
    buf = stream[at:at + 49]
    x, y = buf[:-1].view(4, 12), buf[1:].view(4, 12)
    loss = F.cross_entropy(model(x).view(-1, 10), y.view(-1))
    loss.backward()
    opt.step()
    model.zero_grad()
# %% fixed setup
stream = (torch.randint(3, (2000,)).cumsum(0)) % 10
class Fast(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.qkv, self.head = nn.Embedding(10, 16), nn.Linear(16, 48), nn.Linear(16, 10, bias=False)
        nn.init.zeros_(self.head.weight)
    def forward(self, ids):
        x = self.embed(ids)
        y = F.scaled_dot_product_attention(*self.qkv(x).chunk(3, -1), is_causal=True)
        return self.head(x + y)
# %% proof
other = x.clone(); other[:, 4] = (other[:, 4] + 1) % 10
not torch.allclose(model(x)[:, 3], model(other)[:, 3], atol=1e-5)

"""A matrix-factorisation recommender fits its training ratings poorly and its item vectors still look random."""
# expect: unused-parameter

# %% setup
class Factors(nn.Module):
    def __init__(self, users, items, rank=6):
        super().__init__()
        self.user_vec = nn.Embedding(users, rank)
        self.item_vec = nn.Embedding(items, rank)
        self.item_bias = nn.Embedding(items, 1)

    def forward(self, user, item):
        p = self.user_vec(user)
        q = self.user_vec(item)
        return 3 + (p * q).sum(1) + self.item_bias(item).squeeze(1)

user, item = torch.randint(30, (200,)), torch.randint(20, (200,))
rating = torch.randint(1, 6, (200,)).float()
mf = Factors(30, 20)
# %% fixed setup
class Factors(nn.Module):
    def __init__(self, users, items, rank=6):
        super().__init__()
        self.user_vec = nn.Embedding(users, rank)
        self.item_vec = nn.Embedding(items, rank)
        self.item_bias = nn.Embedding(items, 1)

    def forward(self, user, item):
        p = self.user_vec(user)
        q = self.item_vec(item)
        return 3 + (p * q).sum(1) + self.item_bias(item).squeeze(1)

user, item = torch.randint(30, (200,)), torch.randint(20, (200,))
rating = torch.randint(1, 6, (200,)).float()
mf = Factors(30, 20)
# %% check
opt = torch.optim.Adagrad(mf.parameters(), lr=0.2)
for epoch in range(3):
    sse = 0.0
    for rows in torch.randperm(200).split(50):
        loss = F.mse_loss(mf(user[rows], item[rows]), rating[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        sse += loss.item() * len(rows)
    print("rmse", (sse / 200) ** 0.5)
# %% proof
mf.item_vec.weight.grad is None

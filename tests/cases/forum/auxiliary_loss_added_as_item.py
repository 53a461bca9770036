"""The auxiliary head of my two-task net stays at its initial error."""
# expect: graph-detached

# %% setup
trunk = nn.Sequential(nn.Linear(5, 16), nn.ReLU())
kind_head, age_head = nn.Linear(16, 3), nn.Linear(16, 1)
x = torch.randn(64, 5)
kind, age = x[:, :3].argmax(1), x[:, 3:4] - x[:, 4:]
opt = torch.optim.Adam([*trunk.parameters(), *kind_head.parameters(), *age_head.parameters()], lr=0.02)
# %% check
for step in range(50):
    h = trunk(x)
    kind_loss = F.cross_entropy(kind_head(h), kind)
    age_loss = F.mse_loss(age_head(h), age).item()  # <- cause
    total = kind_loss + 0.5 * age_loss
    opt.zero_grad()
    total.backward()
    opt.step()
# %% fixed check
for step in range(50):
    h = trunk(x)
    kind_loss = F.cross_entropy(kind_head(h), kind)
    age_loss = F.mse_loss(age_head(h), age)
    total = kind_loss + 0.5 * age_loss
    opt.zero_grad()
    total.backward()
    opt.step()
# %% proof
F.mse_loss(age_head(trunk(x)), age).item() > 0.5

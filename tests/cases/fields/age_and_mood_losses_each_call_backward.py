"""Two heads on one face encoder are trained with a backward call each."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
encoder = nn.Sequential(nn.Linear(10, 8), nn.ReLU())
age, mood, faces = nn.Linear(8, 1), nn.Linear(8, 3), torch.randn(20, 10)
opt = torch.optim.Adam(nn.ModuleList([encoder, age, mood]).parameters(), lr=0.01)
# %% check
for epoch in range(5):
    opt.zero_grad()
    features = encoder(faces)  # <- cause
    age_loss = F.l1_loss(age(features), faces[:, :1])
    mood_loss = F.cross_entropy(mood(features), torch.arange(20) % 3)
    age_loss.backward()
    mood_loss.backward()
    opt.step()
# %% fixed check
for epoch in range(5):
    opt.zero_grad()
    features = encoder(faces)
    age_loss = F.l1_loss(age(features), faces[:, :1])
    mood_loss = F.cross_entropy(mood(features), torch.arange(20) % 3)
    (age_loss + mood_loss).backward()
    opt.step()

"""The best weights are copied, restored at the end, and tuned a little more."""
# expect: none

# %% setup
import copy
x, held = torch.randn(20, 4), torch.randn(20, 4)
net = nn.Sequential(nn.Linear(4, 12), nn.ReLU(), nn.Dropout(0.2), nn.Linear(12, 1))
opt = torch.optim.Adam(net.parameters(), lr=0.03)

def train_once():
    net.train()
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1]).backward()
    opt.step()
# %% check
best = float("inf")
for epoch in range(15):
    train_once()
    with torch.no_grad():
        score = F.mse_loss(net.eval()(held), held[:, :1]).item()
    if score < best:
        best, saved = score, copy.deepcopy(net.state_dict())
net.load_state_dict(saved)
train_once()

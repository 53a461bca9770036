"""A teacher in train mode makes noisy targets, whose accuracy is logged."""
# expect: none

# %% setup
import copy
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Dropout(0.2), nn.Linear(24, 4))
teacher = copy.deepcopy(net).requires_grad_(False)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(25):
    with torch.no_grad():
        guess = teacher(X).softmax(1)
        agreement = (guess.argmax(1) == y).float().mean().item()
    scores = net(X)
    loss = F.cross_entropy(scores, y) + F.mse_loss(scores.softmax(1), guess)
    opt.zero_grad()
    loss.backward()
    opt.step()
    with torch.no_grad():
        for slow, fast in zip(teacher.parameters(), net.parameters()):
            slow.lerp_(fast, 0.1)

"""BYOL: a negative loss and a teacher that only moves by averaging."""
# expect: none

# %% setup
import copy
student = nn.Sequential(nn.Linear(6, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 8))
predictor = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8))
teacher = copy.deepcopy(student).requires_grad_(False)
x = torch.randn(40, 6)
# %% check
opt = torch.optim.Adam([*student.parameters(), *predictor.parameters()], lr=0.005)
for step in range(40):
    v1, v2 = x + 0.2 * torch.randn_like(x), x + 0.2 * torch.randn_like(x)
    with torch.no_grad():
        goal = teacher(v2)
    loss = -F.cosine_similarity(predictor(student(v1)), goal).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    with torch.no_grad():
        for t, s in zip(teacher.parameters(), student.parameters()):
            t.lerp_(s, 0.02)
print(loss.item())

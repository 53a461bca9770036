"""Self-training should add unlabelled reviews from round 5 on; the result is the same for any weight on that term."""
# expect: grad-mode-off

# %% setup
import copy

rule = torch.randn(10, 3)
labelled, unlabelled = torch.randn(150, 10), torch.randn(900, 10)
stars = (labelled @ rule).argmax(1)
student = nn.Sequential(nn.Linear(10, 16), nn.Tanh(), nn.Linear(16, 3))

def agreement(teacher, text):
    with torch.no_grad():  # <- cause
        guess = teacher(text).argmax(1)
        return F.cross_entropy(student(text + 0.3 * torch.randn_like(text)), guess)
# %% fixed setup
import copy

rule = torch.randn(10, 3)
labelled, unlabelled = torch.randn(150, 10), torch.randn(900, 10)
stars = (labelled @ rule).argmax(1)
student = nn.Sequential(nn.Linear(10, 16), nn.Tanh(), nn.Linear(16, 3))

def agreement(teacher, text):
    with torch.no_grad():
        guess = teacher(text).argmax(1)
    return F.cross_entropy(student(text + 0.3 * torch.randn_like(text)), guess)
# %% check
opt = torch.optim.AdamW(student.parameters(), lr=2e-3)
teacher = None
for round_number in range(8):
    if round_number >= 5:
        teacher = copy.deepcopy(student).eval()
    for epoch in range(26):
        for rows in torch.randperm(150).split(16):
            loss = F.cross_entropy(student(labelled[rows]), stars[rows], label_smoothing=0.05)
            if teacher is not None:
                extra = agreement(teacher, unlabelled[torch.randint(900, (32,))])
                loss = loss + 0.5 * extra
            opt.zero_grad()
            loss.backward()
            opt.step()
    print(f"round {round_number}: {loss.item():.3f}")
# %% proof
not extra.requires_grad

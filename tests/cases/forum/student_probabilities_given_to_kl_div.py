"""My distillation loss is negative."""
# expect: wrong-loss-input

# %% setup
x = torch.randn(96, 6)
teacher_probs = (x @ torch.randn(6, 5)).softmax(1)
student = nn.Linear(6, 5)
kl = nn.KLDivLoss(reduction="batchmean")
# %% check
opt = torch.optim.Adam(student.parameters(), lr=0.05)
for step in range(50):
    out = F.softmax(student(x), dim=1)  # <- cause
    loss = kl(out, teacher_probs)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(student.parameters(), lr=0.05)
for step in range(50):
    out = F.log_softmax(student(x), dim=1)
    loss = kl(out, teacher_probs)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
loss.item() < -0.01

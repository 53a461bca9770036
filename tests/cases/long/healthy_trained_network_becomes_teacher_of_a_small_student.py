"""When the teacher has finished, it only supplies detached soft labels for a smaller student."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 4) + 0.5 * torch.randn(310, 4)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

def fit(model, criterion, epochs):
    opt = torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(epochs):
        for xb, yb in batches():
            opt.zero_grad()
            criterion(model(xb), xb, yb).backward()
            opt.step()

teacher, student = nn.Sequential(nn.Linear(6, 20), nn.Tanh(), nn.Linear(20, 4)), nn.Linear(6, 4)
# %% check
fit(teacher, lambda logits, xb, yb: F.cross_entropy(logits, yb), 88)
teacher.eval()
fit(student, lambda logits, xb, yb: F.cross_entropy(logits / 2, (teacher(xb).detach() / 2).softmax(1)), 35)
with torch.no_grad():
    print("agreement", (teacher(x_val).argmax(1) == student(x_val).argmax(1)).float().mean().item())

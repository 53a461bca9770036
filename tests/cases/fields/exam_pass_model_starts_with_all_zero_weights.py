"""Every layer of an exam-result model is initialised to zero, and only the last bias learns."""
# expect: zero-gradient

# %% setup
def init(m):
    if isinstance(m, nn.Linear):
        nn.init.zeros_(m.weight)  # <- cause
        nn.init.zeros_(m.bias)

net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)).apply(init)  # <- cause
students = torch.randn(40, 4)
# %% fixed setup
def init(m):
    if isinstance(m, nn.Linear):
        nn.init.xavier_uniform_(m.weight)
        nn.init.zeros_(m.bias)

net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)).apply(init)
students = torch.randn(40, 4)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(12):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(net(students), (students[:, :1] > -0.4).float()).backward()
    opt.step()
# %% proof
not net[0].weight.grad.any()

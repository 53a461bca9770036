"""Three widths of one network run backward in turn, the narrow ones taught by the widest."""
# expect: none

# %% setup
a, b = nn.Linear(5, 16), nn.Linear(16, 3)
opt = torch.optim.SGD([*a.parameters(), *b.parameters()], lr=0.1)

def run(x, k):
    return F.linear(F.linear(x, a.weight[:k], a.bias[:k]).relu(), b.weight[:, :k], b.bias)
# %% check
for x in torch.randn(8, 16, 5):
    opt.zero_grad()
    full = run(x, 16)
    F.cross_entropy(full, x[:, :3].argmax(1)).backward()
    for k in (4, 8):
        F.cross_entropy(run(x, k), full.detach().softmax(1)).backward()
    opt.step()

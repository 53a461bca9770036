"""DARTS: each backward fills both sets of gradients, and each optimizer clears its own before use."""
# expect: none

# %% setup
ops = nn.ModuleList([nn.Linear(4, 4), nn.Sequential(nn.Linear(4, 4), nn.Tanh()), nn.Identity()])
alpha = torch.zeros(3, requires_grad=True)
turns = [(torch.optim.Adam([alpha], lr=0.03), torch.randn(20, 4)), (torch.optim.SGD(ops.parameters(), lr=0.1), torch.randn(20, 4))]
# %% check
for epoch in range(10):
    for opt, x in turns:
        opt.zero_grad()
        out = sum(w * op(x) for w, op in zip(alpha.softmax(0), ops))
        F.mse_loss(out, x.flip(1).tanh()).backward()
        opt.step()
print("chosen", alpha.argmax().item())

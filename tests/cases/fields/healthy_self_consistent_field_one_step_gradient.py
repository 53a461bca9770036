"""A mean-field equation is iterated without a graph and then re-entered once to get a gradient."""
# expect: none

# %% setup
coupling = nn.Parameter(0.1 * torch.randn(6, 6))
field, charges = torch.randn(20, 6), 0.5 * torch.randn(20, 6).tanh()

def update(q):
    return torch.tanh(q @ (coupling + coupling.T) / 2 + field)
# %% check
opt = torch.optim.Adam([coupling], lr=0.01)
for epoch in range(6):
    with torch.no_grad():
        q = torch.zeros(20, 6)
        for cycle in range(30):
            q, old = update(q), q
            if (q - old).abs().max() < 1e-4:
                break
    loss = F.mse_loss(update(q), charges)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(cycle, loss.item())

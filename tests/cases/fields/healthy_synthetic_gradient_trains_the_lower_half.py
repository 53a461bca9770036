"""The lower half learns from a predicted gradient; the upper half gets a detached copy and supplies the true one."""
# expect: none

# %% setup
lower, upper, oracle = nn.Sequential(nn.Linear(5, 8), nn.Tanh()), nn.Linear(8, 3), nn.Linear(8 + 3, 8)
optimizers = [torch.optim.Adam(part.parameters(), lr=0.01) for part in (lower, upper, oracle)]
x, y = torch.randn(24, 5), torch.randint(3, (24,))
# %% check
for _ in range(8):
    for opt in optimizers:
        opt.zero_grad()
    hidden = lower(x)
    guess = oracle(torch.cat([hidden.detach(), F.one_hot(y, 3)], 1))
    hidden.backward(guess.detach() / len(x))
    handed = hidden.detach().requires_grad_()
    F.cross_entropy(upper(handed), y).backward()
    F.mse_loss(guess, handed.grad * len(x)).backward()
    for opt in optimizers:
        opt.step()

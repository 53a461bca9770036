"""A transmitter and receiver are trained end to end through additive noise."""
# expect: none

# %% setup
tx, rx = nn.Embedding(4, 2), nn.Sequential(nn.Linear(2, 10), nn.ReLU(), nn.Linear(10, 4))
opt = torch.optim.NAdam([*tx.parameters(), *rx.parameters()], lr=0.02)
# %% check
for step in range(15):
    message = torch.randint(4, (32,))
    signal = tx(message)
    heard = rx(signal / signal.square().mean().sqrt() + 0.2 * torch.randn(32, 2))
    opt.zero_grad()
    F.cross_entropy(heard, message).backward()
    opt.step()
    errors = (heard.argmax(1) != message).float().mean()
print(errors)

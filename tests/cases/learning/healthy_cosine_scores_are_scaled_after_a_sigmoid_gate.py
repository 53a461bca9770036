"""A gate and a temperature lie between the sigmoid and the loss."""
# expect: none

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
gate, head = nn.Linear(8, 4), nn.Linear(8, 4)
# %% check
opt = torch.optim.Adam([*gate.parameters(), *head.parameters()], lr=0.02)
for step in range(10):
    loss = F.cross_entropy(gate(X).sigmoid() * head(X), y) + F.cross_entropy(20 * gate(X).sigmoid(), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

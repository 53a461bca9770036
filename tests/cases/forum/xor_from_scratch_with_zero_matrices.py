"""XOR with hand-made weights stays at 0.25."""
# expect: zero-gradient | symmetric-init

# %% setup
X = torch.tensor([[0., 0.], [0., 1.], [1., 0.], [1., 1.]])
Y = torch.tensor([[0.], [1.], [1.], [0.]])
W1 = torch.zeros(2, 8, requires_grad=True)  # <- cause
W2 = torch.zeros(8, 1, requires_grad=True)  # <- cause
b1 = torch.zeros(8, requires_grad=True)
b2 = torch.zeros(1, requires_grad=True)
# %% check
opt = torch.optim.Adam([W1, b1, W2, b2], lr=0.03)
for i in range(120):
    hidden = torch.tanh(X @ W1 + b1)  # <- cause
    loss = ((hidden @ W2 + b2 - Y) ** 2).mean()  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
X = torch.tensor([[0., 0.], [0., 1.], [1., 0.], [1., 1.]])
Y = torch.tensor([[0.], [1.], [1.], [0.]])
W1 = torch.randn(2, 8, requires_grad=True)
W2 = torch.randn(8, 1, requires_grad=True)
b1 = torch.zeros(8, requires_grad=True)
b2 = torch.zeros(1, requires_grad=True)
# %% proof
loss.item() > 0.2

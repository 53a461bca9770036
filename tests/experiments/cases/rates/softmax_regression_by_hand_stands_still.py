"""A hand-written loop makes 200 steps, and the accuracy is that of a guess."""
# expect: learning-rate-too-low

# %% setup
label = torch.arange(150) % 3
feature = torch.randn(3, 5)[label] + 0.5 * torch.randn(150, 5)
# %% check
layer = nn.Linear(5, 3)
for i in range(200):
    loss = F.cross_entropy(layer(feature), label)
    layer.zero_grad()
    loss.backward()
    for p in layer.parameters():
        p.data -= 0.00001 * p.grad  # <- cause
# %% fixed check
layer = nn.Linear(5, 3)
for i in range(200):
    loss = F.cross_entropy(layer(feature), label)
    layer.zero_grad()
    loss.backward()
    for p in layer.parameters():
        p.data -= 0.1 * p.grad
# %% proof
not loss < 0.5

"""A regression prints a few huge losses and then nan."""
# expect: learning-rate-too-high

# %% setup
X = torch.randn(150, 6)
price = X @ torch.randn(6, 1) * 2 + 3
learning_rate = 1.5  # <- cause
# %% check
model = nn.Linear(6, 1)
sgd = torch.optim.SGD(model.parameters(), learning_rate)  # <- cause
for epoch in range(150):
    loss = nn.MSELoss()(model(X), price)
    loss.backward()
    sgd.step()
    sgd.zero_grad()
# %% fixed setup
X = torch.randn(150, 6)
price = X @ torch.randn(6, 1) * 2 + 3
learning_rate = 0.1
# %% proof
not loss < 2

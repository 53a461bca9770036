"""A hand-written gradient descent on the line-fitting homework makes the loss larger with every epoch."""
# expect: exploding-gradient | loss-rises

# %% setup
x = torch.linspace(-2, 2, 25)
y = 3 * x - 1
params = torch.zeros(2, requires_grad=True)

def sgd_step(p, lr):
    p.data += lr * p.grad
    p.grad = None
# %% fixed setup
x = torch.linspace(-2, 2, 25)
y = 3 * x - 1
params = torch.zeros(2, requires_grad=True)

def sgd_step(p, lr):
    p.data -= lr * p.grad
    p.grad = None
# %% check
for epoch in range(30):
    loss = torch.mean((params[0] * x + params[1] - y) ** 2)
    loss.backward()
    sgd_step(params, 0.2)
    if epoch % 5 == 0:
        print(epoch, loss.item())
# %% proof
loss.item() > 1e9

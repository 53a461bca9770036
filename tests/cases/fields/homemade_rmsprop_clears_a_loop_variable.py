"""A from-scratch RMSprop should match torch's on a logistic model; it overshoots although it resets every step."""
# expect: missing-zero-grad

# %% setup
class MyRMSprop:
    def __init__(self, params, lr):
        self.params, self.lr = list(params), lr
        self.squares = [torch.zeros_like(p) for p in self.params]

    def reset(self):
        for grad in [p.grad for p in self.params]:
            grad = None

    def step(self):
        for p, square in zip(self.params, self.squares):
            square.lerp_(p.grad.square(), 0.1)
            p.data.addcdiv_(p.grad, square.sqrt() + 1e-8, value=-self.lr)

model, x = nn.Linear(4, 1), torch.randn(50, 4)
y = (x[:, :1] + torch.randn(50, 1) > 0).float()
# %% fixed setup
class MyRMSprop:
    def __init__(self, params, lr):
        self.params, self.lr = list(params), lr
        self.squares = [torch.zeros_like(p) for p in self.params]

    def reset(self):
        for p in self.params:
            p.grad = None

    def step(self):
        for p, square in zip(self.params, self.squares):
            square.lerp_(p.grad.square(), 0.1)
            p.data.addcdiv_(p.grad, square.sqrt() + 1e-8, value=-self.lr)

model, x = nn.Linear(4, 1), torch.randn(50, 4)
y = (x[:, :1] + torch.randn(50, 1) > 0).float()
# %% check
opt = MyRMSprop(model.parameters(), lr=0.05)
for epoch in range(20):
    opt.reset()
    loss = F.binary_cross_entropy_with_logits(model(x), y)
    loss.backward()
    opt.step()
print(loss.item())
# %% proof
(latest,) = torch.autograd.grad(F.binary_cross_entropy_with_logits(model(x), y), model.weight)
(model.weight.grad - latest).norm() > 0.1

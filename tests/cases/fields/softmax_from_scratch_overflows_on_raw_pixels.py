"""Softmax regression from scratch works on the sample data, and gives NaN on pixel values from 0 to 255."""
# expect: nan-gradient

# %% setup
def softmax(scores):
    e = torch.exp(scores)  # <- cause
    return e / e.sum(1, keepdim=True)

def cross_entropy(p, y):
    return -torch.log(p[range(len(y)), y] + 1e-9).mean()

pixels = torch.randint(256, (30, 25)).float()
y = torch.arange(30) % 3
W = (0.2 * torch.randn(25, 3)).requires_grad_()
# %% fixed setup
def softmax(scores):
    scores = scores - scores.max(1, keepdim=True).values
    e = torch.exp(scores)
    return e / e.sum(1, keepdim=True)

def cross_entropy(p, y):
    return -torch.log(p[range(len(y)), y] + 1e-9).mean()

pixels = torch.randint(256, (30, 25)).float() / 255
y = torch.arange(30) % 3
W = (0.2 * torch.randn(25, 3)).requires_grad_()
# %% check
for epoch in range(6):
    loss = cross_entropy(softmax(pixels @ W), y)
    loss.backward()
    with torch.no_grad():
        W -= 0.05 * W.grad
        W.grad.zero_()
    print(loss.item())
# %% proof
W.isnan().any()

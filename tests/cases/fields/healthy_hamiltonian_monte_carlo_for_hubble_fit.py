"""A sampler uses backward for the slope of a log posterior, with no optimizer and with a hard accept test."""
# expect: none

# %% setup
distance = torch.linspace(0.1, 2, 20)
speed = 0.7 * distance + 0.1 * torch.randn(20)

def potential_and_slope(theta):
    theta = theta.clone().requires_grad_()
    u = ((speed - theta[0] * distance - theta[1]) / 0.1).square().sum() / 2
    u.backward()
    return u.item(), theta.grad
# %% check
theta, chain = torch.tensor([0.6, 0.0]), []
for draw in range(15):
    q, p = theta.clone(), torch.randn(2)
    u, g = potential_and_slope(q)
    start = u + p.square().sum() / 2
    for _ in range(4):
        p -= 0.005 * g
        q += 0.01 * p
        u, g = potential_and_slope(q)
        p -= 0.005 * g
    if torch.rand(()).log() < start - u - p.square().sum() / 2:
        theta = q
    chain.append(theta)
print(torch.stack(chain).mean(0))

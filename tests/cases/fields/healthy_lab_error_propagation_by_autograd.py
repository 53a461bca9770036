"""The uncertainty of g from a pendulum is propagated from the partial derivatives."""
# expect: none

# %% setup
import math
length, period = torch.tensor(0.994, requires_grad=True), torch.tensor(2.001, requires_grad=True)
# %% check
g = 4 * math.pi ** 2 * length / period ** 2
g.backward()
print(f"g = {g.item():.3f} +- {math.hypot(length.grad * 0.002, period.grad * 0.005):.3f}")

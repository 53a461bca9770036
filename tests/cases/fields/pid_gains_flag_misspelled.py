"""PID gains are tuned through a simulated heater; the flag is set, yet backward says nothing requires grad."""
# expect: nothing-requires-grad
# raises: does not require grad
# needs: indexing

# %% setup
def step_response_cost(gains, steps=25, dt=0.1):
    temp = integral = previous = cost = torch.zeros(())
    for _ in range(steps):
        error = 1 - temp
        integral = integral + dt * error
        power = gains[0] * error + gains[1] * integral + gains[2] * (error - previous)
        temp, previous = temp + dt * (power - 0.5 * temp), error
        cost = cost + dt * error ** 2
    return cost

gains = torch.tensor([1.0, 0.2, 0.1])  # <- cause
gains.require_grad = True  # <- cause
# %% fixed setup
def step_response_cost(gains, steps=25, dt=0.1):
    temp = integral = previous = cost = torch.zeros(())
    for _ in range(steps):
        error = 1 - temp
        integral = integral + dt * error
        power = gains[0] * error + gains[1] * integral + gains[2] * (error - previous)
        temp, previous = temp + dt * (power - 0.5 * temp), error
        cost = cost + dt * error ** 2
    return cost

gains = torch.tensor([1.0, 0.2, 0.1])
gains.requires_grad = True
# %% check
opt = torch.optim.SGD([gains], lr=0.2)
for trial in range(8):
    opt.zero_grad()
    cost = step_response_cost(gains)
    cost.backward()
    opt.step()
    print(cost.item(), gains.tolist())

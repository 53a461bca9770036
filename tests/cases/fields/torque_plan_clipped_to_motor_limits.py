"""A pendulum's torque sequence is optimised and kept within the motor's limits; the clipping raises an error."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
def swing(torques, dt=0.1):
    angle = speed = torch.zeros(())
    for u in torques:
        speed = speed + dt * (u - 4 * angle.sin())
        angle = angle + dt * speed
    return (angle - 1.0) ** 2 + 0.1 * speed ** 2

class Planner:
    def __init__(self, horizon, limit):
        self.plan = torch.zeros(horizon, requires_grad=True)
        self.limit = limit
        self.opt = torch.optim.Adam([self.plan], lr=0.3)

    def improve(self):
        self.opt.zero_grad()
        cost = swing(self.plan)
        cost.backward()
        self.opt.step()
        if self.plan.abs().max() > self.limit:
            self.plan.clamp_(-self.limit, self.limit)  # <- cause
        return cost.item()
# %% fixed setup
def swing(torques, dt=0.1):
    angle = speed = torch.zeros(())
    for u in torques:
        speed = speed + dt * (u - 4 * angle.sin())
        angle = angle + dt * speed
    return (angle - 1.0) ** 2 + 0.1 * speed ** 2

class Planner:
    def __init__(self, horizon, limit):
        self.plan = torch.zeros(horizon, requires_grad=True)
        self.limit = limit
        self.opt = torch.optim.Adam([self.plan], lr=0.3)

    def improve(self):
        self.opt.zero_grad()
        cost = swing(self.plan)
        cost.backward()
        self.opt.step()
        if self.plan.abs().max() > self.limit:
            with torch.no_grad():
                self.plan.clamp_(-self.limit, self.limit)
        return cost.item()
# %% check
planner = Planner(horizon=12, limit=1.0)
print([round(planner.improve(), 3) for _ in range(10)])

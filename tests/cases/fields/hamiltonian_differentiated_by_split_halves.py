"""A Hamiltonian network needs dH/dq and dH/dp; autograd says that q was not used."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
class HNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.energy = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))

    def forward(self, state):
        state = state.detach().requires_grad_()
        q, p = state.chunk(2, dim=1)  # <- cause
        h = self.energy(state).sum()
        dq, dp = torch.autograd.grad(h, (q, p), create_graph=True)  # <- cause
        return torch.cat([dp, -dq], 1)

states = torch.randn(40, 2)
rates = torch.stack([states[:, 1], -states[:, 0].sin()], 1)
hnn = HNN()
# %% fixed setup
class HNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.energy = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))

    def forward(self, state):
        state = state.detach().requires_grad_()
        q, p = state.chunk(2, dim=1)
        h = self.energy(torch.cat([q, p], 1)).sum()
        dq, dp = torch.autograd.grad(h, (q, p), create_graph=True)
        return torch.cat([dp, -dq], 1)

states = torch.randn(40, 2)
rates = torch.stack([states[:, 1], -states[:, 0].sin()], 1)
hnn = HNN()
# %% check
opt = torch.optim.Adam(hnn.parameters(), lr=0.01)
for step in range(8):
    loss = F.mse_loss(hnn(states), rates)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())

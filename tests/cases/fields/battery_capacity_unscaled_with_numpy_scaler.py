"""The loss should be in ampere-hours, so predictions go back through the scaler first."""
# expect: graph-detached
# raises: does not require grad

# %% setup
class Scaler:
    mean, scale = 2.4, 0.3

    def inverse(self, z):
        return torch.from_numpy(z.detach().numpy() * self.scale + self.mean)  # <- cause

cycles, net = torch.randn(30, 4), nn.Linear(4, 1)
capacity = 2.4 - 0.2 * cycles[:, :1]
# %% fixed setup
class Scaler:
    mean, scale = 2.4, 0.3

    def inverse(self, z):
        return z * self.scale + self.mean

cycles, net = torch.randn(30, 4), nn.Linear(4, 1)
capacity = 2.4 - 0.2 * cycles[:, :1]
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for epoch in range(6):
    loss = F.l1_loss(Scaler().inverse(net(cycles)), capacity)
    opt.zero_grad()
    loss.backward()
    opt.step()

"""The noise levels of a Kalman filter are learned from recorded tracks; the second track fails."""
# expect: state-carried-over
# raises: second time

# %% setup
class Kalman(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_q = nn.Parameter(torch.tensor(-1.0))
        self.log_r = nn.Parameter(torch.tensor(0.0))
        self.reset()

    def reset(self):
        self.mean, self.var = torch.zeros(()), torch.ones(())

    def forward(self, reading):
        prior = self.var + self.log_q.exp()
        gain = prior / (prior + self.log_r.exp())
        self.mean = self.mean + gain * (reading - self.mean)  # <- cause
        self.var = (1 - gain) * prior  # <- cause
        return self.mean

tracks = (0.2 * torch.randn(5, 10)).cumsum(1)
readings = tracks + 0.5 * torch.randn(5, 10)
kf = Kalman()
# %% fixed setup
class Kalman(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_q = nn.Parameter(torch.tensor(-1.0))
        self.log_r = nn.Parameter(torch.tensor(0.0))
        self.reset()

    def reset(self):
        self.mean, self.var = torch.zeros(()), torch.ones(())

    def forward(self, reading):
        prior = self.var + self.log_q.exp()
        gain = prior / (prior + self.log_r.exp())
        self.mean = self.mean + gain * (reading - self.mean)
        self.var = (1 - gain) * prior
        return self.mean

tracks = (0.2 * torch.randn(5, 10)).cumsum(1)
readings = tracks + 0.5 * torch.randn(5, 10)
kf = Kalman()
# %% check
opt = torch.optim.Adam(kf.parameters(), lr=0.05)
kf.reset()
for track, seen in zip(tracks, readings):
    estimate = torch.stack([kf(z) for z in seen])
    loss = F.mse_loss(estimate, track)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
# %% fixed check
opt = torch.optim.Adam(kf.parameters(), lr=0.05)
kf.reset()
for track, seen in zip(tracks, readings):
    kf.reset()
    estimate = torch.stack([kf(z) for z in seen])
    loss = F.mse_loss(estimate, track)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())

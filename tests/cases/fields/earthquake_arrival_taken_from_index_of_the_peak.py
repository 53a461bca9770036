"""A picker is trained on the error in seconds between its peak and the true arrival; backward raises."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
class Picker(nn.Module):
    rate = 20.0

    def __init__(self):
        super().__init__()
        self.scan = nn.Sequential(nn.Conv1d(3, 4, 5, padding=2), nn.Tanh(), nn.Conv1d(4, 1, 1, bias=False))

    def forward(self, traces):
        likelihood = self.scan(traces).squeeze(1).softmax(-1)
        confidence, sample = likelihood.max(dim=-1)  # <- cause
        return {"seconds": sample / self.rate, "confidence": confidence.detach()}

picker, traces, arrival = Picker(), torch.randn(8, 3, 40), torch.rand(8) * 2
# %% fixed setup
class Picker(nn.Module):
    rate = 20.0

    def __init__(self):
        super().__init__()
        self.scan = nn.Sequential(nn.Conv1d(3, 4, 5, padding=2), nn.Tanh(), nn.Conv1d(4, 1, 1, bias=False))

    def forward(self, traces):
        likelihood = self.scan(traces).squeeze(1).softmax(-1)
        confidence, sample = likelihood.amax(-1), likelihood @ torch.arange(traces.size(-1)).float()
        return {"seconds": sample / self.rate, "confidence": confidence.detach()}

picker, traces, arrival = Picker(), torch.randn(8, 3, 40), torch.rand(8) * 2
# %% check
opt = torch.optim.Adam(picker.parameters(), lr=0.01)
for _ in range(5):
    pick = picker(traces)
    opt.zero_grad()
    F.smooth_l1_loss(pick["seconds"], arrival).backward()
    opt.step()

"""Depth and smoothness terms are recorded before they are added up; after adding the recorder, backward raises."""
# expect: graph-detached
# raises: does not require grad

# %% setup
depth_net = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ELU(), nn.Conv2d(4, 1, 3, padding=1))
frames, lidar = torch.rand(4, 3, 8, 8), torch.rand(4, 1, 8, 8)
# %% check
class Recorder:
    def __init__(self):
        self.rows = []

    def image(self, picture):
        self.picture = picture[0].detach().clone()

    def scalars(self, **terms):
        self.rows.append({name: term.detach_() for name, term in terms.items()})  # <- cause

recorder, opt = Recorder(), torch.optim.Adam(depth_net.parameters(), lr=0.01)
for _ in range(5):
    depth = depth_net(frames)
    fit, smooth = F.smooth_l1_loss(depth, lidar), depth.diff(dim=-1).abs().mean()
    recorder.image(depth)
    recorder.scalars(fit=fit, smooth=smooth)
    opt.zero_grad()
    (fit + 0.1 * smooth).backward()
    opt.step()
# %% fixed check
class Recorder:
    def __init__(self):
        self.rows = []

    def image(self, picture):
        self.picture = picture[0].detach().clone()

    def scalars(self, **terms):
        self.rows.append({name: term.detach() for name, term in terms.items()})

recorder, opt = Recorder(), torch.optim.Adam(depth_net.parameters(), lr=0.01)
for _ in range(5):
    depth = depth_net(frames)
    fit, smooth = F.smooth_l1_loss(depth, lidar), depth.diff(dim=-1).abs().mean()
    recorder.image(depth)
    recorder.scalars(fit=fit, smooth=smooth)
    opt.zero_grad()
    (fit + 0.1 * smooth).backward()
    opt.step()

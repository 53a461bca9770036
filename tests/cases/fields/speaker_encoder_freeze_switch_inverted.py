"""A speaker encoder is meant to be fine-tuned together with a new head, but its weights are the same afterwards."""
# expect: grad-mode-off

# %% setup
from dataclasses import dataclass

@dataclass
class Settings:
    freeze_encoder: bool = False
    speakers: int = 5

class SpeakerId(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        self.encoder = nn.Sequential(nn.Conv1d(13, 12, 3), nn.GELU(), nn.Conv1d(12, 12, 3, dilation=2))
        self.head = nn.Linear(24, cfg.speakers)

    def forward(self, mfcc):
        with torch.set_grad_enabled(self.cfg.freeze_encoder):  # <- cause
            frames = self.encoder(mfcc)
        return self.head(torch.cat([frames.mean(2), frames.std(2)], 1))

net = SpeakerId(Settings())
clips, who = torch.randn(20, 13, 25), torch.arange(20) % 5
# %% fixed setup
from dataclasses import dataclass

@dataclass
class Settings:
    freeze_encoder: bool = False
    speakers: int = 5

class SpeakerId(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        self.encoder = nn.Sequential(nn.Conv1d(13, 12, 3), nn.GELU(), nn.Conv1d(12, 12, 3, dilation=2))
        self.head = nn.Linear(24, cfg.speakers)

    def forward(self, mfcc):
        with torch.set_grad_enabled(not self.cfg.freeze_encoder):
            frames = self.encoder(mfcc)
        return self.head(torch.cat([frames.mean(2), frames.std(2)], 1))

net = SpeakerId(Settings())
clips, who = torch.randn(20, 13, 25), torch.arange(20) % 5
# %% check
opt = torch.optim.Adam([{"params": net.encoder.parameters(), "lr": 1e-3}, {"params": net.head.parameters()}], lr=1e-2)
for epoch in range(8):
    opt.zero_grad()
    logits = net(clips)
    F.cross_entropy(logits, who).backward()
    opt.step()
    with torch.no_grad():
        print((logits.argmax(1) == who).float().mean().item())
# %% proof
net.encoder[0].weight.grad is None

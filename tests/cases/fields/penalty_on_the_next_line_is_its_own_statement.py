"""A long loss is split over two lines; the pitch predictor of a speech model never trains."""
# expect: unused-parameter

# %% setup
class Speech(nn.Module):
    def __init__(self):
        super().__init__()
        self.text, self.mel, self.pitch = nn.Linear(6, 10), nn.Linear(10, 4), nn.Linear(10, 1)

    def loss(self, x, mel, pitch):
        h = self.text(x).tanh()
        total = F.l1_loss(self.mel(h), mel)
        + 0.1 * F.mse_loss(self.pitch(h), pitch)  # <- cause
        return total

tts = Speech()
# %% fixed setup
class Speech(nn.Module):
    def __init__(self):
        super().__init__()
        self.text, self.mel, self.pitch = nn.Linear(6, 10), nn.Linear(10, 4), nn.Linear(10, 1)

    def loss(self, x, mel, pitch):
        h = self.text(x).tanh()
        total = F.l1_loss(self.mel(h), mel) + 0.1 * F.mse_loss(self.pitch(h), pitch)
        return total

tts = Speech()
# %% check
opt = torch.optim.Adam(tts.parameters(), lr=0.01)
for x in torch.randn(10, 16, 6):
    opt.zero_grad()
    tts.loss(x, x[:, :4], x[:, 5:]).backward()
    opt.step()
# %% proof
tts.pitch.weight.grad is None

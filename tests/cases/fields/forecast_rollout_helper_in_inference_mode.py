"""A weather emulator is fine-tuned on three-step forecasts with the rollout helper written for the skill plots; backward fails."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
class Emulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.tendency = nn.Conv1d(2, 2, 5, padding=2, padding_mode="circular")

    def forward(self, state):
        return state + 0.1 * self.tendency(state)

def rollout(model, state, lead):
    frames = []
    with torch.inference_mode():  # <- cause
        for _ in range(lead):
            state = model(state)
            frames.append(state)
    return torch.stack(frames, 1)
# %% setup
analysis = torch.randn(12, 2, 24)
truth = torch.stack([analysis.roll(k, -1) for k in (1, 2, 3)], 1)
emulator = Emulator()
with torch.no_grad():
    persistence = (analysis[:, None] - truth).square().mean().item()
# %% fixed setup
class Emulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.tendency = nn.Conv1d(2, 2, 5, padding=2, padding_mode="circular")

    def forward(self, state):
        return state + 0.1 * self.tendency(state)

def rollout(model, state, lead):
    frames = []
    for _ in range(lead):
        state = model(state)
        frames.append(state)
    return torch.stack(frames, 1)
# %% fixed setup
analysis = torch.randn(12, 2, 24)
truth = torch.stack([analysis.roll(k, -1) for k in (1, 2, 3)], 1)
emulator = Emulator()
with torch.no_grad():
    persistence = (analysis[:, None] - truth).square().mean().item()
# %% check
opt = torch.optim.AdamW(emulator.parameters(), lr=1e-2)
for epoch in range(6):
    error = (rollout(emulator, analysis, 3) - truth).square().mean()
    print(f"skill {1 - error.item() / persistence:.3f}")
    opt.zero_grad()
    error.backward()
    opt.step()

"""After a resume the hidden state is primed once and reused at each pass over the stream; the second pass fails."""
# expect: state-carried-over | graph-reused
# raises: backward through the graph a second time
# needs: --trace all

# %% setup
import copy

signal = (0.25 * torch.arange(124.0)[:, None] + 6 * torch.rand(1, 4)).sin()[..., None]
model = nn.ModuleDict({"cell": nn.RNNCell(1, 8), "out": nn.Linear(8, 1)})

def advance(window, state):
    states = []
    for value in window:
        state = model["cell"](value, state)
        states.append(state)
    return model["out"](torch.stack(states)), state
# %% check
opt = torch.optim.SGD(model.parameters(), lr=0.05)
opening = torch.zeros(4, 8)
for epoch in range(42):
    if epoch == 30:
        saved = copy.deepcopy(model.state_dict())
    if epoch == 35:
        model.load_state_dict(saved)
        opening = advance(signal[:3], torch.zeros(4, 8))[1]  # <- cause
    state = opening  # <- cause
    for window, following in zip(signal[3:-1].split(3), signal[4:].split(3)):
        guess, state = advance(window, state)
        opt.zero_grad()
        F.mse_loss(guess, following).backward()
        opt.step()
        state = state.detach()
# %% fixed check
opt = torch.optim.SGD(model.parameters(), lr=0.05)
opening = torch.zeros(4, 8)
for epoch in range(42):
    if epoch == 30:
        saved = copy.deepcopy(model.state_dict())
    if epoch == 35:
        model.load_state_dict(saved)
        opening = advance(signal[:3], torch.zeros(4, 8))[1].detach()
    state = opening
    for window, following in zip(signal[3:-1].split(3), signal[4:].split(3)):
        guess, state = advance(window, state)
        opt.zero_grad()
        F.mse_loss(guess, following).backward()
        opt.step()
        state = state.detach()

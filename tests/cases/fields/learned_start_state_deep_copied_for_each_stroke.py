"""A handwriting model should learn its first hidden state, copied for safety; that state is all zeros at the end."""
# expect: graph-detached | unused-parameter | not-in-optimizer

# %% setup
import copy

strokes, letters = torch.randn(6, 20, 3), torch.randint(5, (20,))
# %% check
class PenReader(nn.Module):
    def __init__(self):
        super().__init__()
        self.start = nn.Parameter(torch.zeros(1, 8))
        self.cell, self.out = nn.GRUCell(3, 8), nn.Linear(8, 5)

    def forward(self, strokes):
        state = copy.deepcopy(self.start).expand(strokes.size(1), -1)  # <- cause
        for point in strokes:
            state = self.cell(point, state)
        self.last_state = state.detach()
        return self.out(state)

reader = PenReader()
opt = torch.optim.RMSprop(reader.parameters(), lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    F.cross_entropy(reader(strokes), letters).backward()
    opt.step()
    checkpoint = copy.deepcopy(reader.state_dict())
print(reader.start.abs().max().item())
# %% fixed check
class PenReader(nn.Module):
    def __init__(self):
        super().__init__()
        self.start = nn.Parameter(torch.zeros(1, 8))
        self.cell, self.out = nn.GRUCell(3, 8), nn.Linear(8, 5)

    def forward(self, strokes):
        state = self.start.clone().expand(strokes.size(1), -1)
        for point in strokes:
            state = self.cell(point, state)
        self.last_state = state.detach()
        return self.out(state)

reader = PenReader()
opt = torch.optim.RMSprop(reader.parameters(), lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    F.cross_entropy(reader(strokes), letters).backward()
    opt.step()
    checkpoint = copy.deepcopy(reader.state_dict())
print(reader.start.abs().max().item())
# %% proof
reader.start.grad is None

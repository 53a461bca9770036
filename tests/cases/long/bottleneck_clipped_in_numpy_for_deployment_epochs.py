"""A codec spends its last epochs with the device's limited code range; from then on only the decoder improves."""
# expect: graph-detached

# %% setup
import numpy as np

frames = torch.randn(420, 3) @ torch.randn(3, 12) + 0.1 * torch.randn(420, 12)

class Codec(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.decode, self.limit = nn.Linear(12, 3), nn.Linear(3, 12), None

    def forward(self, frame):
        code = self.encode(frame)
        if self.limit is not None:
            code = torch.from_numpy(np.clip(code.detach().numpy(), -self.limit, self.limit))  # <- cause
        return self.decode(code)

codec = Codec()
# %% fixed setup
import numpy as np

frames = torch.randn(420, 3) @ torch.randn(3, 12) + 0.1 * torch.randn(420, 12)

class Codec(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.decode, self.limit = nn.Linear(12, 3), nn.Linear(3, 12), None

    def forward(self, frame):
        code = self.encode(frame)
        if self.limit is not None:
            code = code.clamp(-self.limit, self.limit)
        return self.decode(code)

codec = Codec()
# %% check
opt = torch.optim.Adam(codec.parameters(), lr=5e-3)
schedule = torch.optim.lr_scheduler.StepLR(opt, 60, 0.5)
for epoch in range(170):
    if epoch == 115:
        codec.limit = 2.0
        before = codec.encode.weight.detach().clone()
    total = 0.0
    for rows in torch.randperm(420).split(32):
        loss = F.mse_loss(codec(frames[rows]), frames[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.item() * len(rows)
    schedule.step()
    if epoch % 20 == 9:
        print(f"epoch {epoch}: {total / 420:.4f}")
# %% proof
torch.equal(before, codec.encode.weight)

"""The model takes pixels from 0 to 255 and rescales them itself."""
# expect: none

# %% setup
label = torch.arange(48) % 3
frames = (torch.rand(3, 1, 8, 8)[label] * 200 + torch.rand(48, 1, 8, 8) * 55).to(torch.uint8)
class Nature(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Conv2d(1, 6, 3, stride=2), nn.ReLU(), nn.Flatten(), nn.Linear(54, 3))
    def forward(self, x):
        return self.net(x / 255.0)
model = Nature()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(30):
    loss = F.cross_entropy(model(frames.float()), label)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())

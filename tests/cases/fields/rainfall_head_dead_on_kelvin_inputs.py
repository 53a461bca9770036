"""A rainfall regression ends in a ReLU so that it is never negative; it predicts no rain anywhere and the loss is flat."""
# expect: zero-gradient

# %% setup
class Rain(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 1)
        with torch.no_grad():
            self.linear.weight.copy_(torch.tensor([[-0.05, 0.8]]))  # drier when warm, wetter when humid
            self.linear.bias.fill_(1.0)

    def forward(self, weather):
        return F.relu(self.linear(weather)).squeeze(1)  # <- cause

kelvin, humidity = 285 + 4 * torch.randn(64), torch.rand(64)
millimetres = 3 * humidity
weather = torch.stack([kelvin, humidity], 1)
rain = Rain()
# %% fixed setup
class Rain(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 1)
        with torch.no_grad():
            self.linear.weight.copy_(torch.tensor([[-0.05, 0.8]]))  # drier when warm, wetter when humid
            self.linear.bias.fill_(1.0)

    def forward(self, weather):
        return F.relu(self.linear(weather)).squeeze(1)

kelvin, humidity = 285 + 4 * torch.randn(64), torch.rand(64)
millimetres = 3 * humidity
weather = torch.stack([(kelvin - 285) / 4, humidity], 1)
rain = Rain()
# %% check
opt = torch.optim.Adam(rain.parameters(), lr=0.02)
for epoch in range(15):
    opt.zero_grad()
    loss = F.mse_loss(rain(weather), millimetres)
    loss.backward()
    opt.step()
    if epoch % 5 == 0:
        print(loss.item())
# %% proof
not rain.linear.weight.grad.any()

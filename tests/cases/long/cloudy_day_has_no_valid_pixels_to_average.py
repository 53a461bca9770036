"""Soil moisture is fitted on cloud-free pixels, day by day; after years of good steps every weight is NaN."""
# expect: nan-gradient
# needs: saved tensors

# %% setup
bands = torch.randn(1900, 20, 5)
moisture = (bands @ torch.randn(5)).sigmoid()
clear = (torch.rand(1900, 20) < 0.7).float()
clear[1611] = 0
net = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 1))

def masked_error(guess, truth, valid):
    return ((guess - truth).square() * valid).sum() / valid.sum()  # <- cause
# %% fixed setup
bands = torch.randn(1900, 20, 5)
moisture = (bands @ torch.randn(5)).sigmoid()
clear = (torch.rand(1900, 20) < 0.7).float()
clear[1611] = 0
net = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 1))

def masked_error(guess, truth, valid):
    return ((guess - truth).square() * valid).sum() / valid.sum().clamp(min=1)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=3e-3)
for day in range(1900):
    loss = masked_error(net(bands[day]).squeeze(1), moisture[day], clear[day])
    opt.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(net.parameters(), 1.0)
    opt.step()
    if day % 365 == 0:
        print(day, loss.item())
# %% proof
net[0].weight.isnan().any()

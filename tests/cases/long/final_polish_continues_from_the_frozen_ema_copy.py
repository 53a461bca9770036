"""A denoiser is to be polished from its EMA weights for a few last epochs, and the polish fails at once."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
import copy

clean = torch.sin(torch.linspace(0, 6, 12) + 6 * torch.rand(450, 1))
net = nn.Sequential(nn.Linear(12, 20), nn.SiLU(), nn.Linear(20, 12))

def run_epoch(model, opt, shadow=None):
    for rows in torch.randperm(450).split(32):
        loss = F.mse_loss(model(clean[rows] + 0.3 * torch.randn(len(rows), 12)), clean[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        if shadow is not None:
            with torch.no_grad():
                for slow, fast in zip(shadow.parameters(), model.parameters()):
                    slow.lerp_(fast, 0.01)
    return loss.item()
# %% check
ema = copy.deepcopy(net)
ema.requires_grad_(False)  # <- cause
opt = torch.optim.Adam(net.parameters(), lr=3e-3)
for epoch in range(110):
    last = run_epoch(net, opt, ema)
print(f"main phase {last:.4f}")
polished = copy.deepcopy(ema)  # <- cause
opt = torch.optim.SGD(polished.parameters(), lr=0.01, momentum=0.9)
for epoch in range(25):
    last = run_epoch(polished, opt)
print(f"polished {last:.4f}")
# %% fixed check
ema = copy.deepcopy(net)
ema.requires_grad_(False)
opt = torch.optim.Adam(net.parameters(), lr=3e-3)
for epoch in range(110):
    last = run_epoch(net, opt, ema)
print(f"main phase {last:.4f}")
polished = copy.deepcopy(ema).requires_grad_(True)
opt = torch.optim.SGD(polished.parameters(), lr=0.01, momentum=0.9)
for epoch in range(25):
    last = run_epoch(polished, opt)
print(f"polished {last:.4f}")

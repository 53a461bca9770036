"""Linear layers are converted to int8 storage before their scales are fine-tuned; the conversion fails."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
class Int8Linear(nn.Module):
    def __init__(self, source):
        super().__init__()
        weight = source.weight.detach()
        scale = weight.abs().amax(1, keepdim=True) / 127
        self.scale, self.bias = nn.Parameter(scale), source.bias
        self.codes = nn.Parameter((weight / scale).round().to(torch.int8))  # <- cause

    def forward(self, x):
        return F.linear(x, self.codes * self.scale, self.bias)

full = nn.Sequential(nn.Linear(6, 8), nn.GELU(), nn.Linear(8, 3))
calibration = torch.randn(32, 6)
reference = full(calibration).detach()
# %% fixed setup
class Int8Linear(nn.Module):
    def __init__(self, source):
        super().__init__()
        weight = source.weight.detach()
        scale = weight.abs().amax(1, keepdim=True) / 127
        self.scale, self.bias = nn.Parameter(scale), source.bias
        self.codes = nn.Parameter((weight / scale).round().to(torch.int8), requires_grad=False)

    def forward(self, x):
        return F.linear(x, self.codes * self.scale, self.bias)

full = nn.Sequential(nn.Linear(6, 8), nn.GELU(), nn.Linear(8, 3))
calibration = torch.randn(32, 6)
reference = full(calibration).detach()
# %% check
small = nn.Sequential(*[Int8Linear(m) if isinstance(m, nn.Linear) else m for m in full])
opt = torch.optim.Adam([p for p in small.parameters() if p.requires_grad], lr=1e-6)
for step in range(5):
    opt.zero_grad()
    F.mse_loss(small(calibration), reference).backward()
    opt.step()

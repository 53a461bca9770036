"""A Box-Cox exponent is learned on sales that include zeros; the loss is finite but the exponent turns NaN."""
# expect: nan-gradient

# %% setup
class BoxCox(nn.Module):
    def __init__(self):
        super().__init__()
        self.lam = nn.Parameter(torch.tensor(0.5))

    def forward(self, v):
        raw = ((self.lam * v.log()).exp() - 1) / self.lam  # <- cause
        return torch.nan_to_num(torch.where(v > 0, raw, 0.0))

net = nn.Sequential(BoxCox(), nn.Linear(3, 1))
net[1].weight.register_hook(torch.nan_to_num)
sales = torch.poisson(torch.full((40, 3), 2.0))
# %% fixed setup
class BoxCox(nn.Module):
    def __init__(self):
        super().__init__()
        self.lam = nn.Parameter(torch.tensor(0.5))

    def forward(self, v):
        raw = ((self.lam * v.clamp_min(1e-6).log()).exp() - 1) / self.lam
        return torch.nan_to_num(torch.where(v > 0, raw, 0.0))

net = nn.Sequential(BoxCox(), nn.Linear(3, 1))
net[1].weight.register_hook(torch.nan_to_num)
sales = torch.poisson(torch.full((40, 3), 2.0))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(8):
    opt.zero_grad()
    loss = F.mse_loss(net(sales), sales.sum(1, keepdim=True).sqrt())
    loss.backward()
    opt.step()
print(loss.item())
# %% proof
net[0].lam.isnan()

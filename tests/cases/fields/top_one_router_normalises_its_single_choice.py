"""A mixture of experts was switched from top-2 to top-1 routing; from then on the router's weights never change."""
# expect: zero-gradient

# %% setup
tokens, wanted = torch.randn(40, 6), torch.randn(40, 6)
# %% check
class Switch(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k, self.router = k, nn.Linear(6, 3, bias=False)
        self.experts = nn.ModuleList(nn.Linear(6, 6) for _ in range(3))

    def forward(self, x):
        best, chosen = self.router(x).topk(self.k, dim=-1)
        share = best.softmax(-1)  # <- cause
        self.load = torch.bincount(chosen.flatten(), minlength=3)
        answers = torch.stack([expert(x) for expert in self.experts], 1)
        return (answers.gather(1, chosen[..., None].expand(-1, -1, 6)) * share[..., None]).sum(1)

layer = Switch(k=1)
opt = torch.optim.Adam(layer.parameters(), lr=0.01)
for _ in range(8):
    opt.zero_grad()
    F.mse_loss(layer(tokens), wanted).backward()
    opt.step()
    print(layer.load.tolist())
# %% fixed check
class Switch(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k, self.router = k, nn.Linear(6, 3, bias=False)
        self.experts = nn.ModuleList(nn.Linear(6, 6) for _ in range(3))

    def forward(self, x):
        share, chosen = self.router(x).softmax(-1).topk(self.k, dim=-1)
        self.load = torch.bincount(chosen.flatten(), minlength=3)
        answers = torch.stack([expert(x) for expert in self.experts], 1)
        return (answers.gather(1, chosen[..., None].expand(-1, -1, 6)) * share[..., None]).sum(1)

layer = Switch(k=1)
opt = torch.optim.Adam(layer.parameters(), lr=0.01)
for _ in range(8):
    opt.zero_grad()
    F.mse_loss(layer(tokens), wanted).backward()
    opt.step()
    print(layer.load.tolist())
# %% proof
not layer.router.weight.grad.any()

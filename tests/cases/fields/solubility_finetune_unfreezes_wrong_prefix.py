"""Only the readout of a pretrained molecule model should be tuned on solubility; backward fails."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
class MolNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.atoms = nn.Embedding(10, 8)
        self.mix = nn.Linear(8, 8)
        self.readout = nn.Linear(8, 1)

    def forward(self, z):
        return self.readout(F.silu(self.mix(self.atoms(z))).sum(1)).squeeze(1)

def tune_only(model, prefix):
    for name, p in model.named_parameters():
        p.requires_grad = name.startswith(prefix)  # <- cause

molnet = MolNet()
tune_only(molnet, "head")  # <- cause
# %% setup
molecules, log_s = torch.randint(10, (32, 7)), torch.randn(32)
# %% fixed setup
class MolNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.atoms = nn.Embedding(10, 8)
        self.mix = nn.Linear(8, 8)
        self.readout = nn.Linear(8, 1)

    def forward(self, z):
        return self.readout(F.silu(self.mix(self.atoms(z))).sum(1)).squeeze(1)

def tune_only(model, prefix):
    for name, p in model.named_parameters():
        p.requires_grad = name.startswith(prefix)

molnet = MolNet()
tune_only(molnet, "readout")
# %% fixed setup
molecules, log_s = torch.randint(10, (32, 7)), torch.randn(32)
# %% check
opt = torch.optim.Adam(molnet.parameters(), lr=0.01)
molnet.train()
for z, y in zip(molecules.split(8), log_s.split(8)):
    pred = molnet(z)
    mae = (pred.detach() - y).abs().mean()
    opt.zero_grad()
    F.huber_loss(pred, y).backward()
    opt.step()

"""Intent, urgency and language heads are trained from a dict of losses; the intent head stays at chance."""
# expect: unused-parameter

# %% setup
shared = nn.Sequential(nn.Linear(8, 12), nn.Tanh())
heads = nn.ModuleDict({"intent": nn.Linear(12, 4), "urgency": nn.Linear(12, 1), "language": nn.Linear(12, 3)})
batch = {"text": torch.randn(24, 8), "intent": torch.randint(4, (24,)),
         "urgency": torch.rand(24, 1), "language": torch.randint(3, (24,))}
# %% check
def all_losses(batch):
    hidden, losses = shared(batch["text"]), {}
    losses["ce"] = F.cross_entropy(heads["intent"](hidden), batch["intent"])  # <- cause
    losses["mse"] = F.mse_loss(heads["urgency"](hidden), batch["urgency"])
    losses["ce"] = F.cross_entropy(heads["language"](hidden), batch["language"])  # <- cause
    return losses

opt = torch.optim.Adam([*shared.parameters(), *heads.parameters()], lr=0.01)
for _ in range(8):
    losses = all_losses(batch)
    opt.zero_grad()
    sum(losses.values()).backward()
    opt.step()
    print({name: round(value.item(), 3) for name, value in losses.items()})
# %% fixed check
def all_losses(batch):
    hidden, losses = shared(batch["text"]), {}
    losses["ce"] = F.cross_entropy(heads["intent"](hidden), batch["intent"])
    losses["mse"] = F.mse_loss(heads["urgency"](hidden), batch["urgency"])
    losses["language"] = F.cross_entropy(heads["language"](hidden), batch["language"])
    return losses

opt = torch.optim.Adam([*shared.parameters(), *heads.parameters()], lr=0.01)
for _ in range(8):
    losses = all_losses(batch)
    opt.zero_grad()
    sum(losses.values()).backward()
    opt.step()
    print({name: round(value.item(), 3) for name, value in losses.items()})
# %% proof
heads["intent"].weight.grad is None

"""A detector returns a nested dict; since the outputs are moved to the CPU for matching, backward raises."""
# expect: graph-detached
# raises: does not require grad
# needs: indexing

# %% setup
def to_host(value):
    if isinstance(value, dict):
        return {key: to_host(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_host(item) for item in value]
    return value.detach().cpu()  # <- cause

class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.box, self.kind = nn.Linear(10, 16), nn.Linear(16, 4), nn.Linear(16, 3)

    def forward(self, regions):
        hidden = self.body(regions).relu()
        return {"boxes": self.box(hidden).sigmoid(), "scores": {"kind": self.kind(hidden)}}

detector = Detector()
batch = {"regions": torch.randn(9, 10), "boxes": torch.rand(4, 4), "kinds": torch.tensor([0, 2, 1, 1])}
# %% check
opt = torch.optim.Adam(detector.parameters(), lr=0.01)
for _ in range(5):
    truth = to_host(batch)
    found = to_host(detector(batch["regions"]))  # <- cause
    match = torch.cdist(truth["boxes"], found["boxes"]).argmin(1)
    loss = F.l1_loss(found["boxes"][match], truth["boxes"])
    loss = loss + F.cross_entropy(found["scores"]["kind"][match], truth["kinds"])
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(detector.parameters(), lr=0.01)
for _ in range(5):
    truth = to_host(batch)
    found = detector(batch["regions"])
    match = torch.cdist(truth["boxes"], to_host(found)["boxes"]).argmin(1)
    loss = F.l1_loss(found["boxes"][match], truth["boxes"])
    loss = loss + F.cross_entropy(found["scores"]["kind"][match], truth["kinds"])
    opt.zero_grad()
    loss.backward()
    opt.step()

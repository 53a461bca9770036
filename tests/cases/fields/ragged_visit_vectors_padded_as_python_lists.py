"""Encoded hospital visits are padded to one length for a frozen risk model; backward says nothing needs grad."""
# expect: graph-detached
# raises: does not require grad

# %% setup
visit_encoder = nn.Sequential(nn.Linear(7, 4), nn.Tanh())
risk_model = nn.Linear(5 * 4, 1).requires_grad_(False)
patients = [torch.randn(1 + n % 5, 7) for n in range(12)]
readmitted = torch.randint(2, (12, 1)).float()
# %% check
def pad_visits(encoded, longest=5):
    rows = []
    for visits in encoded:
        missing = longest - len(visits)
        rows.append(visits.tolist() + [[0.0] * 4] * missing)  # <- cause
    return torch.tensor(rows)  # <- cause

opt = torch.optim.AdamW(visit_encoder.parameters(), lr=0.01)
for epoch in range(5):
    padded = pad_visits([visit_encoder(p) for p in patients])
    logits = risk_model(padded.flatten(1))
    preview = logits.sigmoid().flatten().tolist()[:3]
    loss = F.binary_cross_entropy_with_logits(logits, readmitted)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
def pad_visits(encoded, longest=5):
    rows = []
    for visits in encoded:
        missing = longest - len(visits)
        rows.append(F.pad(visits, (0, 0, 0, missing)))
    return torch.stack(rows)

opt = torch.optim.AdamW(visit_encoder.parameters(), lr=0.01)
for epoch in range(5):
    padded = pad_visits([visit_encoder(p) for p in patients])
    logits = risk_model(padded.flatten(1))
    preview = logits.sigmoid().flatten().tolist()[:3]
    loss = F.binary_cross_entropy_with_logits(logits, readmitted)
    opt.zero_grad()
    loss.backward()
    opt.step()

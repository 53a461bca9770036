"""A job is stopped twice and resumed from a serialised checkpoint with a new model, optimizer and scheduler."""
# expect: none

# %% setup
import io

trips = torch.randn(350, 6)
fare = trips[:, :1].abs() + trips[:, 1:2] + 0.1 * torch.randn(350, 1)

def build():
    model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 1))
    opt = torch.optim.AdamW(model.parameters(), lr=4e-3)
    return model, opt, torch.optim.lr_scheduler.CosineAnnealingLR(opt, 190)
# %% check
blob = None
for first, last in [(0, 120), (120, 160), (160, 190)]:
    model, opt, schedule = build()
    if blob is not None:
        for part, state in zip((model, opt, schedule), torch.load(io.BytesIO(blob))):
            part.load_state_dict(state)
    for epoch in range(first, last):
        for rows in torch.randperm(350).split(32):
            loss = F.mse_loss(model(trips[rows]), fare[rows])
            loss.backward()
            opt.step()
            opt.zero_grad()
        schedule.step()
    file = io.BytesIO()
    torch.save([part.state_dict() for part in (model, opt, schedule)], file)
    blob = file.getvalue()
    print(f"saved after epoch {last}: {loss.item():.4f}")

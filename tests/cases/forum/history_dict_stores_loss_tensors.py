"""Memory grows with every batch of my autoencoder's training."""
# expect: graph-kept-alive

# %% setup
ae = nn.Sequential(nn.Linear(12, 5), nn.Tanh(), nn.Linear(5, 12))
batches = (torch.randn(160, 3) @ torch.randn(3, 12) / 2).split(16)
opt = torch.optim.Adam(ae.parameters(), lr=0.01)
# %% check
history = {"loss": []}
for epoch in range(6):
    for batch in batches:
        loss = F.mse_loss(ae(batch), batch)
        opt.zero_grad()
        loss.backward()
        opt.step()
        history["loss"].append(loss)  # <- cause
# %% fixed check
history = {"loss": []}
for epoch in range(6):
    for batch in batches:
        loss = F.mse_loss(ae(batch), batch)
        opt.zero_grad()
        loss.backward()
        opt.step()
        history["loss"].append(loss.item())
# %% proof
any(getattr(v, "grad_fn", None) is not None for v in history["loss"])

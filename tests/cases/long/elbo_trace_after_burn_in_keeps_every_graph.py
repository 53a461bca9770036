"""A VAE records its bound once the KL warm-up is over, to report a mean; memory grows from that point on."""
# expect: graph-kept-alive

# %% setup
shapes = torch.randn(380, 2) @ torch.randn(2, 8) + 0.2 * torch.randn(380, 8)
encoder, decoder = nn.Linear(8, 4), nn.Linear(2, 8)
# %% check
opt = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=5e-3)
trace, step = [], 0
for epoch in range(165):
    for rows in torch.randperm(380).split(32):
        step += 1
        beta = min(1.0, step / 1300)
        mean, log_var = encoder(shapes[rows]).chunk(2, 1)
        rebuilt = decoder(mean + torch.randn_like(mean) * (0.5 * log_var).exp())
        kl = 0.5 * (mean.square() + log_var.exp() - 1 - log_var).sum(1).mean()
        loss = (rebuilt - shapes[rows]).square().sum(1).mean() + beta * kl
        opt.zero_grad()
        loss.backward()
        opt.step()
        if beta == 1.0:
            trace.append(loss)  # <- cause
print(f"mean negative bound after warm-up: {torch.stack(trace).mean().item():.3f}")
# %% fixed check
opt = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=5e-3)
trace, step = [], 0
for epoch in range(165):
    for rows in torch.randperm(380).split(32):
        step += 1
        beta = min(1.0, step / 1300)
        mean, log_var = encoder(shapes[rows]).chunk(2, 1)
        rebuilt = decoder(mean + torch.randn_like(mean) * (0.5 * log_var).exp())
        kl = 0.5 * (mean.square() + log_var.exp() - 1 - log_var).sum(1).mean()
        loss = (rebuilt - shapes[rows]).square().sum(1).mean() + beta * kl
        opt.zero_grad()
        loss.backward()
        opt.step()
        if beta == 1.0:
            trace.append(loss.detach())
print(f"mean negative bound after warm-up: {torch.stack(trace).mean().item():.3f}")
# %% proof
len(trace) > 500 and all(value.grad_fn is not None for value in trace)

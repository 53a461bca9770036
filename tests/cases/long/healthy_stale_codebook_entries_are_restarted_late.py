"""A vector quantiser with a moving-average codebook starts to overwrite its unused entries late in the run."""
# expect: none

# %% setup
points = torch.randn(250, 2) @ torch.randn(2, 6)
encoder, decoder, book = nn.Linear(6, 2), nn.Linear(2, 6), 2 * torch.randn(12, 2)
# %% check
opt = torch.optim.SGD([*encoder.parameters(), *decoder.parameters()], lr=0.02)
for epoch in range(108):
    used = torch.zeros(12)
    for rows in torch.randperm(250).split(16):
        z = encoder(points[rows])
        picks = torch.cdist(z.detach(), book).argmin(1)
        q = book[picks]
        loss = F.mse_loss(decoder(z + (q - z).detach()), points[rows]) + 0.25 * F.mse_loss(z, q)
        opt.zero_grad()
        loss.backward()
        opt.step()
        book.index_add_(0, picks, 0.02 * (z.detach() - q))
        used += picks.bincount(minlength=12)
    if epoch >= 85:
        idle = used < 3
        book[idle] = z.detach()[torch.randint(len(z), (int(idle.sum()),))]

"""A cosine classifier's scale is raised through training; it is nearly perfect when the loss suddenly becomes NaN."""
# expect: nan-gradient
# needs: saved tensors

# %% setup
speaker = torch.arange(500) % 5
voices = torch.randn(5, 10)[speaker] + 0.8 * torch.randn(500, 10)
embed = nn.Linear(10, 4)
anchors = nn.Parameter(torch.randn(5, 4))

def speaker_loss(x, who, scale):
    logits = scale * F.normalize(embed(x), dim=1) @ F.normalize(anchors, dim=1).T
    odds = logits.exp()  # <- cause
    return (odds.sum(1).log() - logits.gather(1, who[:, None])[:, 0]).mean()
# %% fixed setup
speaker = torch.arange(500) % 5
voices = torch.randn(5, 10)[speaker] + 0.8 * torch.randn(500, 10)
embed = nn.Linear(10, 4)
anchors = nn.Parameter(torch.randn(5, 4))

def speaker_loss(x, who, scale):
    logits = scale * F.normalize(embed(x), dim=1) @ F.normalize(anchors, dim=1).T
    return F.cross_entropy(logits, who)
# %% check
opt = torch.optim.Adam([*embed.parameters(), anchors], lr=3e-3)
for epoch in range(130):
    scale = 8.0 + 0.9 * epoch
    for rows in torch.randperm(500).split(32):
        loss = speaker_loss(voices[rows], speaker[rows], scale)
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 10 == 9:
        print(f"epoch {epoch}: {loss.item():.3f}")
# %% proof
anchors.isnan().any()

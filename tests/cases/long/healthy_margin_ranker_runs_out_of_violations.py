"""A ranker learns separable preferences; late in the run nearly every batch has zero loss and zero gradient."""
# expect: none

# %% setup
taste = F.normalize(torch.randn(6), dim=0)
left, right = torch.randn(2, 600, 6)
gap = (left - right) @ taste
left, right, winner = left[gap.abs() > 0.5], right[gap.abs() > 0.5], gap[gap.abs() > 0.5].sign()
score = nn.Linear(6, 1, bias=False)
# %% check
opt = torch.optim.Adam(score.parameters(), lr=2.5e-3)
for epoch in range(210):
    total = 0.0
    for rows in torch.randperm(len(left)).split(32):
        loss = F.margin_ranking_loss(score(left[rows])[:, 0], score(right[rows])[:, 0], winner[rows], margin=0.7)
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.item()
    if epoch % 30 == 29:
        print(f"epoch {epoch}: {total:.4f}")

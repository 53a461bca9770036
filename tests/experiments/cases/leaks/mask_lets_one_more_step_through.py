"""A melody model is flawless under teacher forcing only."""
# expect: target-leak

# %% setup
tunes = (torch.randint(12, (80, 1)) + torch.randint(3, (80, 13)).cumsum(1)) % 12
notes, mix, project = nn.Embedding(12, 16), nn.Linear(16, 48), nn.Linear(16, 12)
def scores(x):
    h = notes(x)
    q, k, v = mix(h).view(len(x), -1, 3, 2, 8).permute(2, 0, 3, 1, 4)
    allowed = torch.ones(12, 12, dtype=torch.bool).tril(1)  # <- cause
    seen = F.scaled_dot_product_attention(q, k, v, attn_mask=allowed)  # <- cause
    return project(h + seen.transpose(1, 2).flatten(2))
# %% check
opt = torch.optim.RMSprop(nn.ModuleList([notes, mix, project]).parameters(), lr=5e-3)
for step in range(40):
    batch = tunes[step % 5 * 16:][:16]
    logp = scores(batch[:, :-1]).log_softmax(-1)
    loss = -logp.gather(-1, batch[:, 1:, None]).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
tunes = (torch.randint(12, (80, 1)) + torch.randint(3, (80, 13)).cumsum(1)) % 12
notes, mix, project = nn.Embedding(12, 16), nn.Linear(16, 48), nn.Linear(16, 12)
def scores(x):
    h = notes(x)
    q, k, v = mix(h).view(len(x), -1, 3, 2, 8).permute(2, 0, 3, 1, 4)
    allowed = torch.ones(12, 12, dtype=torch.bool).tril(0)
    seen = F.scaled_dot_product_attention(q, k, v, attn_mask=allowed)
    return project(h + seen.transpose(1, 2).flatten(2))
# %% proof
x = batch[:, :-1]; other = x.clone(); other[:, 4] = (other[:, 4] + 1) % 12
not torch.allclose(scores(x)[:, 3], scores(other)[:, 3], atol=1e-5)

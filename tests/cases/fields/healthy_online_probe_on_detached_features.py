"""A linear probe watches an autoencoder through a stop-gradient, sharing its loss and optimizer."""
# expect: none

# %% setup
parts = nn.ModuleDict(dict(enc=nn.Linear(8, 4), dec=nn.Linear(4, 8), probe=nn.Linear(4, 2)))
opt = torch.optim.Adam(parts.parameters(), lr=0.01)
# %% check
for x in torch.randn(14, 16, 8):
    z = parts.enc(x).tanh()
    terms = {"recon": F.mse_loss(parts.dec(z), x), "probe": F.cross_entropy(parts.probe(z.detach()), (x[:, 0] > 0).long())}
    opt.zero_grad()
    sum(terms.values()).backward()
    opt.step()
print({k: round(v.item(), 3) for k, v in terms.items()})

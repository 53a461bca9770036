"""The encoder of a VAE reads the sentence that its decoder writes, from the same embeddings."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), enc=nn.GRU(16, 20, batch_first=True), stats=nn.Linear(20, 40), dec=nn.GRU(16, 20, batch_first=True), out=nn.Linear(20, 12)))
def batch_loss():
    x = walks(16, 9)
    words = net.e(x[:, :-1])
    mu, logvar = net.stats(net.enc(words)[1]).chunk(2, -1)
    z = mu + torch.randn_like(mu) * (logvar / 2).exp()
    kl = (mu ** 2 + logvar.exp() - logvar - 1).mean() / 2
    return F.cross_entropy(net.out(net.dec(words, z)[0]).transpose(1, 2), x[:, 1:]) + 0.1 * kl
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()

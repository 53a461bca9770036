"""The encoder is given the very tokens that the causal decoder must write."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), core=nn.Transformer(16, 2, 1, 1, 16, 0.0, batch_first=True), out=nn.Linear(16, 12)))
def batch_loss():
    x = walks(16, 8)
    h = net.core(net.e(x), net.e(x[:, :-1]), tgt_mask=nn.Transformer.generate_square_subsequent_mask(7))
    return F.cross_entropy(net.out(h).flatten(0, 1), x[:, 1:].flatten())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()

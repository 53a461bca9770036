"""A long causal filter is applied through the FFT, whose rounding touches every position."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), out=nn.Linear(16, 12), p=nn.ParameterList([0.2 * torch.randn(14, 16)])))
def batch_loss():
    x = walks(16, 15)
    h = net.e(x[:, :-1])
    mixed = torch.fft.irfft(torch.fft.rfft(h, 28, 1) * torch.fft.rfft(net.p[0], 28, 0), 28, 1)[:, :14]
    return F.cross_entropy(net.out(F.gelu(h + mixed)).flatten(0, 1), x[:, 1:].flatten())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()

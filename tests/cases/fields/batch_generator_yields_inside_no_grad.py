"""Features come from a frozen encoder through a generator; the probe that is trained on them fails at once."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
encoder = nn.Sequential(nn.Linear(10, 16), nn.Tanh()).eval()
docs, topic = torch.randn(48, 10), torch.arange(48) % 4

def embedded(size):
    with torch.no_grad():  # <- cause
        for x, y in zip(docs.split(size), topic.split(size)):
            yield encoder(x), y

probe = nn.Linear(16, 4)
opt = torch.optim.SGD(probe.parameters(), lr=0.1)
# %% fixed setup
encoder = nn.Sequential(nn.Linear(10, 16), nn.Tanh()).eval()
docs, topic = torch.randn(48, 10), torch.arange(48) % 4

def embedded(size):
    for x, y in zip(docs.split(size), topic.split(size)):
        with torch.no_grad():
            z = encoder(x)
        yield z, y

probe = nn.Linear(16, 4)
opt = torch.optim.SGD(probe.parameters(), lr=0.1)
# %% check
with torch.no_grad():
    probe.bias.zero_()
for z, y in embedded(12):
    opt.zero_grad()
    F.cross_entropy(probe(z), y).backward()
    opt.step()

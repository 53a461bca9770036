"""An autoencoder clears its gradients the fast way, by setting them to None, and oscillates."""
# expect: missing-zero-grad

# %% setup
import itertools
enc, dec = nn.Linear(8, 3), nn.Linear(3, 8)
weights = itertools.chain(enc.parameters(), dec.parameters())
opt = torch.optim.SGD(weights, lr=0.02)

def fast_clear():
    for w in weights:
        w.grad = None

rows = torch.randn(50, 3) @ torch.randn(3, 8)
# %% fixed setup
import itertools
enc, dec = nn.Linear(8, 3), nn.Linear(3, 8)
weights = list(itertools.chain(enc.parameters(), dec.parameters()))
opt = torch.optim.SGD(weights, lr=0.02)

def fast_clear():
    for w in weights:
        w.grad = None

rows = torch.randn(50, 3) @ torch.randn(3, 8)
# %% check
for it in range(15):
    fast_clear()
    loss = F.mse_loss(dec(enc(rows)), rows)
    loss.backward()
    opt.step()
# %% proof
fast_clear()
enc.weight.grad is not None

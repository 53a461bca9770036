"""To keep gradients out of a fixed perceptual net, backward is given a list of inputs; the encoder stops training."""
# expect: unused-parameter | step-order | not-in-optimizer | graph-detached

# %% setup
class Codec:
    def __init__(self):
        self.enc, self.dec, self.judge = nn.Linear(8, 3), nn.Linear(3, 8), nn.Linear(8, 5)
        self.opt = torch.optim.Adam([*self.enc.parameters(), *self.dec.parameters()], lr=0.01)
        self.trained = list(self.dec.parameters())  # <- cause

    def step(self, x):
        loss = F.mse_loss(self.judge(self.dec(self.enc(x))), self.judge(x).detach())
        self.opt.zero_grad()
        loss.backward(inputs=self.trained)  # <- cause
        self.opt.step()

codec = Codec()
# %% fixed setup
class Codec:
    def __init__(self):
        self.enc, self.dec, self.judge = nn.Linear(8, 3), nn.Linear(3, 8), nn.Linear(8, 5)
        self.opt = torch.optim.Adam([*self.enc.parameters(), *self.dec.parameters()], lr=0.01)
        self.trained = self.opt.param_groups[0]["params"]

    def step(self, x):
        loss = F.mse_loss(self.judge(self.dec(self.enc(x))), self.judge(x).detach())
        self.opt.zero_grad()
        loss.backward(inputs=self.trained)
        self.opt.step()

codec = Codec()
# %% check
for x in torch.randn(12, 16, 8):
    codec.step(x)
# %% proof
codec.enc.weight.grad is None

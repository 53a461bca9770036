"""Mass, damping and stiffness of a suspension are identified from a table of first guesses; building the model fails."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
class Suspension(nn.Module):
    def __init__(self, guesses):
        super().__init__()
        self.values = nn.ParameterDict()
        for name, guess in guesses.items():
            self.values[name] = nn.Parameter(torch.tensor(guess))  # <- cause

    def forward(self, x, v, a):
        return self.values["mass"] * a + self.values["damping"] * v + self.values["stiffness"] * x

x, v, a = torch.randn(3, 50)
force = 2.2 * a + 0.6 * v + 11 * x
# %% fixed setup
class Suspension(nn.Module):
    def __init__(self, guesses):
        super().__init__()
        self.values = nn.ParameterDict()
        for name, guess in guesses.items():
            self.values[name] = nn.Parameter(torch.tensor(float(guess)))

    def forward(self, x, v, a):
        return self.values["mass"] * a + self.values["damping"] * v + self.values["stiffness"] * x

x, v, a = torch.randn(3, 50)
force = 2.2 * a + 0.6 * v + 11 * x
# %% check
rig = Suspension({"mass": 2.5, "damping": 0.4, "stiffness": 10})
opt = torch.optim.SGD(rig.parameters(), lr=0.1)
for it in range(10):
    opt.zero_grad()
    F.mse_loss(rig(x, v, a), force).backward()
    opt.step()

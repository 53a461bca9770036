"""A Gaussian process is fitted to stellar radial velocities; the kernel adapts but the noise stays at its first guess."""
# expect: not-in-optimizer

# %% setup
class Kernel(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_amp, self.log_len = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

    def forward(self, t):
        return torch.exp(self.log_amp - ((t[:, None] - t) / self.log_len.exp()) ** 2)

class Likelihood(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_noise = nn.Parameter(torch.zeros(()))

    def forward(self, cov, y):
        cov = cov + self.log_noise.exp() * torch.eye(len(y))
        return -torch.distributions.MultivariateNormal(torch.zeros_like(y), cov).log_prob(y)

nights = 10 * torch.rand(20)
velocity = nights.sin() + 0.1 * torch.randn(20)
kernel, likelihood = Kernel(), Likelihood()
# %% check
opt = torch.optim.Adam(kernel.parameters(), lr=0.1)
for it in range(12):
    opt.zero_grad()
    likelihood(kernel(nights), velocity).backward()
    opt.step()
print(kernel.log_len.exp().item(), likelihood.log_noise.exp().item())
# %% fixed check
opt = torch.optim.Adam([*kernel.parameters(), *likelihood.parameters()], lr=0.1)
for it in range(12):
    opt.zero_grad()
    likelihood(kernel(nights), velocity).backward()
    opt.step()
print(kernel.log_len.exp().item(), likelihood.log_noise.exp().item())
# %% proof
likelihood.log_noise.item() == 0

"""A VAE's KL term sits below its free-bits floor and gives no gradient; reconstruction trains every weight."""
# expect: none

# %% setup
from torch.distributions import Normal, kl_divergence

encode, decode = nn.Linear(6, 4), nn.Linear(2, 6)
chords = torch.randn(32, 6) * 0.5
# %% check
opt = torch.optim.Adam([*encode.parameters(), *decode.parameters()], lr=0.005)
for step in range(8):
    mean, log_std = encode(chords).chunk(2, -1)
    posterior = Normal(mean, log_std.exp())
    kl = kl_divergence(posterior, Normal(0.0, 1.0)).mean(0)
    loss = F.mse_loss(decode(posterior.rsample()), chords) + min(1, step / 4) * kl.clamp(min=1.0).sum()
    opt.zero_grad()
    loss.backward()
    opt.step()

"""Both halves of a Helmholtz machine are trained on plain samples of the other, through log_prob alone."""
# expect: none

# %% setup
from torch.distributions import Bernoulli

recognise, generate, prior = nn.Linear(8, 3), nn.Linear(3, 8), nn.Parameter(torch.zeros(3))
symptoms = (torch.rand(40, 8) < 0.3).float()
wake_opt = torch.optim.Adam([prior, *generate.parameters()], lr=0.03)
sleep_opt = torch.optim.Adam(recognise.parameters(), lr=0.03)
# %% check
for _ in range(8):
    causes = Bernoulli(logits=recognise(symptoms)).sample()
    joint = Bernoulli(logits=generate(causes)).log_prob(symptoms).sum() + Bernoulli(logits=prior).log_prob(causes).sum()
    wake_opt.zero_grad()
    (-joint / 40).backward()
    wake_opt.step()

    dreamt_causes = Bernoulli(logits=prior).sample((40,))
    dream = Bernoulli(logits=generate(dreamt_causes)).sample()
    sleep_opt.zero_grad()
    (-Bernoulli(logits=recognise(dream)).log_prob(dreamt_causes).mean()).backward()
    sleep_opt.step()

"""Abilities and difficulties are fitted to an answer sheet with unanswered questions."""
# expect: none

# %% setup
answers, asked = torch.randint(2, (20, 8)).float(), torch.rand(20, 8) < 0.7
ability, difficulty = torch.zeros(20, 1, requires_grad=True), torch.zeros(8, requires_grad=True)
# %% check
opt = torch.optim.Adam([ability, difficulty], lr=0.1)
for it in range(15):
    opt.zero_grad()
    fit = F.binary_cross_entropy_with_logits((ability - difficulty)[asked], answers[asked])
    (fit + 0.05 * ability.square().mean()).backward()
    opt.step()

"""The Fisher-vector product of a TRPO implementation fails at its second autograd.grad."""
# expect: missing-create-graph
# raises: does not require grad

# %% setup
policy = nn.Sequential(nn.Linear(3, 6), nn.Tanh(), nn.Linear(6, 2), nn.LogSoftmax(1))
states = torch.randn(20, 3)

def flat_grad(value, **options):
    return torch.cat([g.flatten() for g in torch.autograd.grad(value, list(policy.parameters()), **options)])  # <- cause

def fisher_times(vector):
    log_p = policy(states)
    kl = F.kl_div(log_p, log_p.detach(), log_target=True, reduction="batchmean")
    first = flat_grad(kl)  # <- cause
    return flat_grad(first @ vector) + 0.1 * vector
# %% fixed setup
policy = nn.Sequential(nn.Linear(3, 6), nn.Tanh(), nn.Linear(6, 2), nn.LogSoftmax(1))
states = torch.randn(20, 3)

def flat_grad(value, **options):
    return torch.cat([g.flatten() for g in torch.autograd.grad(value, list(policy.parameters()), **options)])

def fisher_times(vector):
    log_p = policy(states)
    kl = F.kl_div(log_p, log_p.detach(), log_target=True, reduction="batchmean")
    first = flat_grad(kl, create_graph=True)
    return flat_grad(first @ vector) + 0.1 * vector
# %% check
g = flat_grad((policy(states)[:, 0] * states[:, 0]).mean())
direction = torch.zeros_like(g)
for _ in range(4):
    direction += 0.5 * (g - fisher_times(direction.clone()))
print(direction.norm().item())

"""Two losses are balanced by their gradient norms at the decoder's last layer; autograd says it was not used."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
import copy

decoder = nn.Sequential(nn.Linear(3, 10), nn.SiLU(), nn.Linear(10, 6))
averaged = copy.deepcopy(decoder)
critic = nn.Linear(6, 1).requires_grad_(False)
codes, pictures = torch.randn(12, 3), torch.randn(12, 6)
# %% check
def balance(first, second, layer):
    a = torch.autograd.grad(first, layer, retain_graph=True)[0]  # <- cause
    b = torch.autograd.grad(second, layer, retain_graph=True)[0]
    return (a.norm() / (b.norm() + 1e-4)).clamp(0, 100).detach()

opt = torch.optim.Adam(decoder.parameters(), lr=0.01)
for _ in range(5):
    rebuilt = decoder(codes)
    pixel, adversarial = F.l1_loss(rebuilt, pictures), -critic(rebuilt).mean()
    weight = balance(pixel, adversarial, averaged[-1].weight)  # <- cause
    opt.zero_grad()
    (pixel + 0.5 * weight * adversarial).backward()
    opt.step()
    with torch.no_grad():
        for slow, fast in zip(averaged.parameters(), decoder.parameters()):
            slow.lerp_(fast, 0.05)
# %% fixed check
def balance(first, second, layer):
    a = torch.autograd.grad(first, layer, retain_graph=True)[0]
    b = torch.autograd.grad(second, layer, retain_graph=True)[0]
    return (a.norm() / (b.norm() + 1e-4)).clamp(0, 100).detach()

opt = torch.optim.Adam(decoder.parameters(), lr=0.01)
for _ in range(5):
    rebuilt = decoder(codes)
    pixel, adversarial = F.l1_loss(rebuilt, pictures), -critic(rebuilt).mean()
    weight = balance(pixel, adversarial, decoder[-1].weight)
    opt.zero_grad()
    (pixel + 0.5 * weight * adversarial).backward()
    opt.step()
    with torch.no_grad():
        for slow, fast in zip(averaged.parameters(), decoder.parameters()):
            slow.lerp_(fast, 0.05)

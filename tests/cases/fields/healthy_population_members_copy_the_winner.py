"""Population-based training: the worst member takes the weights and optimizer state of the best."""
# expect: none

# %% setup
import copy
x = torch.randn(32, 3)
y = x.sum(1, keepdim=True)

def member(lr):
    net = nn.Linear(3, 1)
    return {"net": net, "opt": torch.optim.SGD(net.parameters(), lr=lr, momentum=0.5)}

population = [member(lr) for lr in (0.001, 0.02, 0.1)]
# %% check
for era in range(4):
    for m in population:
        for _ in range(4):
            m["opt"].zero_grad()
            loss = F.mse_loss(m["net"](x), y)
            loss.backward()
            m["opt"].step()
        m["score"] = loss.item()
    population.sort(key=lambda m: m["score"])
    for part in ("net", "opt"):
        population[-1][part].load_state_dict(copy.deepcopy(population[0][part].state_dict()))
    population[-1]["opt"].param_groups[0]["lr"] *= 0.8

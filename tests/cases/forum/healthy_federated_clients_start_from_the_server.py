"""FedAvg makes a fresh local model and optimizer for every client in every round."""
# expect: none

# %% setup
import copy
server = nn.Linear(4, 1)
truth = torch.randn(4, 1)
clients = [(x, x @ truth) for x in torch.randn(3, 30, 4)]
# %% check
for rnd in range(6):
    states = []
    for x, y in clients:
        local = copy.deepcopy(server)
        opt = torch.optim.SGD(local.parameters(), lr=0.05, momentum=0.5)
        for _ in range(4):
            opt.zero_grad()
            loss = F.mse_loss(local(x), y)
            loss.backward()
            opt.step()
        states.append(local.state_dict())
    server.load_state_dict({k: torch.stack([s[k] for s in states]).mean(0) for k in states[0]})
print(loss.item())

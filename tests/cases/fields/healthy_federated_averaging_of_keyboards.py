"""Clients train deep copies; the server model never gets a gradient and is overwritten with their average."""
# expect: none

# %% setup
import copy

server = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 3))
clients = [(torch.randn(12, 6), torch.randint(3, (12,))) for _ in range(3)]

def local_update(x, y):
    model = copy.deepcopy(server)
    opt = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(3):
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
    return model.state_dict()
# %% check
for federation_round in range(3):
    states = [local_update(*client) for client in clients]
    server.load_state_dict({key: torch.stack([s[key] for s in states]).mean(0) for key in states[0]})
    print(F.cross_entropy(server(clients[0][0]), clients[0][1]).item())

"""Client and server exchange activations and their gradients as NumPy arrays."""
# expect: none

# %% setup
client, server = nn.Sequential(nn.Linear(6, 8), nn.Tanh()), nn.Linear(8, 2)
opts = [torch.optim.SGD(m.parameters(), lr=0.1) for m in (client, server)]

def serve(message, y):
    h = torch.tensor(message, requires_grad=True)
    opts[1].zero_grad()
    F.cross_entropy(server(h), y).backward()
    opts[1].step()
    return h.grad.numpy()
# %% check
for x in torch.randn(12, 16, 6):
    h = client(x)
    reply = serve(h.detach().numpy(), (x[:, 0] > 0).long())
    opts[0].zero_grad()
    h.backward(torch.from_numpy(reply))
    opts[0].step()

"""A wine model goes back to its best checkpoint for a low-rate finish, and its validation loss never moves again."""
# expect: not-in-optimizer

# %% setup
import io

wines = torch.randn(440, 8)
rating = torch.tanh(wines @ torch.randn(8, 1) / 2) + 0.2 * torch.randn(440, 1)
net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))

def save(model):
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    return file.getvalue()

def restore(model, blob):
    model.load_state_dict(torch.load(io.BytesIO(blob)), assign=True)
# %% fixed setup
import io

wines = torch.randn(440, 8)
rating = torch.tanh(wines @ torch.randn(8, 1) / 2) + 0.2 * torch.randn(440, 1)
net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))

def save(model):
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    return file.getvalue()

def restore(model, blob):
    model.load_state_dict(torch.load(io.BytesIO(blob)))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=3e-3)
best = float("inf")
for epoch in range(180):
    if epoch == 125:
        restore(net, checkpoint)
        opt.param_groups[0]["lr"] = 3e-4
        restored = net[0].weight.detach().clone()
    for rows in torch.randperm(360).split(32):
        net.zero_grad()
        F.mse_loss(net(wines[rows]), rating[rows]).backward()
        opt.step()
    with torch.no_grad():
        held_out = F.mse_loss(net(wines[360:]), rating[360:]).item()
    if held_out < best:
        best, checkpoint = held_out, save(net)
    if epoch % 20 == 19:
        print(f"epoch {epoch}: {held_out:.5f}")
# %% proof
torch.equal(restored, net[0].weight)

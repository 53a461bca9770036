"""A flow-matching model runs quickly and without errors, and its samples remain noise."""
# expect: step-order

# %% setup
velocity = nn.Sequential(nn.Linear(3, 16), nn.SiLU(), nn.Linear(16, 2))
start = velocity[0].weight.detach().clone()

def flow_loss(data):
    noise, t = torch.randn_like(data), torch.rand(len(data), 1)
    return F.mse_loss(velocity(torch.cat([noise.lerp(data, t), t], 1)), data - noise)
# %% check
opt = torch.optim.Adam(velocity.parameters(), lr=0.01)
for it in range(12):
    opt.zero_grad()
    loss = flow_loss(2 + 0.2 * torch.randn(32, 2))
    loss.backward  # <- cause
    nn.utils.clip_grad_norm_(velocity.parameters(), 1.0)
    opt.step()  # <- cause
    if it % 4 == 0:
        print(it, loss.item())
# %% fixed check
opt = torch.optim.Adam(velocity.parameters(), lr=0.01)
for it in range(12):
    opt.zero_grad()
    loss = flow_loss(2 + 0.2 * torch.randn(32, 2))
    loss.backward()
    nn.utils.clip_grad_norm_(velocity.parameters(), 1.0)
    opt.step()
    if it % 4 == 0:
        print(it, loss.item())
# %% proof
torch.equal(start, velocity[0].weight)

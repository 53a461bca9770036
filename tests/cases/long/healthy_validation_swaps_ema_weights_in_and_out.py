"""From epoch 100 the averaged weights are swapped in for validation, with grad mode switched off and on by hand."""
# expect: none

# %% setup
rooms = torch.randn(460, 6)
reverb = F.softplus(rooms @ torch.randn(6, 1)) + 0.2 * torch.randn(460, 1)
net = nn.Sequential(nn.Linear(6, 14), nn.SiLU(), nn.Linear(14, 1))

def swap(model, shadow):
    for name, weight in model.named_parameters():
        weight.data, shadow[name] = shadow[name], weight.data
# %% check
opt = torch.optim.RMSprop(net.parameters(), lr=3e-3)
shadow = None
for epoch in range(165):
    if epoch == 100:
        shadow = {name: weight.detach().clone() for name, weight in net.named_parameters()}
    for rows in torch.randperm(400).split(32):
        loss = F.mse_loss(net(rooms[rows]), reverb[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        if shadow:
            for name, weight in net.named_parameters():
                shadow[name].mul_(0.98).add_(weight.data, alpha=0.02)
    if shadow and epoch % 8 == 4:
        torch.set_grad_enabled(False)
        swap(net, shadow)
        print(f"epoch {epoch}: {F.mse_loss(net(rooms[400:]), reverb[400:]):.4f}")
        swap(net, shadow)
        torch.set_grad_enabled(True)

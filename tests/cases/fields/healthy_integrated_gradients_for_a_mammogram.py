"""Integrated gradients let the input's gradient add up over twenty backward calls on purpose; nothing is stepped."""
# expect: none

# %% setup
net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.Softplus(), nn.Flatten(), nn.Linear(64, 2)).eval()
scan = torch.rand(1, 1, 6, 6)
# %% check
offset = torch.zeros_like(scan, requires_grad=True)
for alpha in torch.linspace(0.025, 0.975, 20):
    net(alpha * scan + offset)[0, 1].backward(inputs=[offset])
attribution = scan * offset.grad / 20
print(attribution.sum().item(), (net(scan) - net(0 * scan))[0, 1].item())

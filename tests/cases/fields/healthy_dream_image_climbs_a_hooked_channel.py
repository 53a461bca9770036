"""An image climbs one hooked channel of a frozen network on purpose; the later layers and the output are unused."""
# expect: none

# %% setup
vision = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Conv2d(4, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64, 5))
vision.eval().requires_grad_(False)
# %% check
caught = {}
handle = vision[2].register_forward_hook(lambda module, inputs, output: caught.update(maps=output))
image = torch.rand(1, 3, 8, 8, requires_grad=True)
for _ in range(10):
    vision(image.roll(int(torch.randint(-1, 2, ())), -1))
    caught["maps"][0, 1].mean().backward()
    image.data += 0.03 * image.grad / (image.grad.std() + 1e-8)
    image.data.clamp_(0, 1)
    image.grad.zero_()
handle.remove()

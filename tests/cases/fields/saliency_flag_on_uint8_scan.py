"""A saliency map is wanted for a retinal scan loaded as an image array; setting the flag fails."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
import numpy as np

scan = np.random.randint(0, 256, (8, 8), dtype=np.uint8)
grader = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 5)).eval()

def saliency(array):
    image = torch.from_numpy(array)[None, None]
    image.requires_grad_()  # <- cause
    grader(image / 255).max().backward()
    return image.grad.abs()[0, 0]
# %% fixed setup
import numpy as np

scan = np.random.randint(0, 256, (8, 8), dtype=np.uint8)
grader = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 5)).eval()

def saliency(array):
    image = torch.from_numpy(array)[None, None].float()
    image.requires_grad_()
    grader(image / 255).max().backward()
    return image.grad.abs()[0, 0]
# %% check
heat = saliency(scan)
print(heat.argmax().item())

"""An autoencoder for brain slices trains, then the cell fails while showing a reconstruction, despite eval()."""
# expect: needs-detach
# raises: Can't call numpy() on Tensor that requires grad

# %% setup
import matplotlib.pyplot as plt

def show(*images):
    fig, axes = plt.subplots(1, len(images))
    for ax, image in zip(axes, images):
        ax.imshow(image.cpu().view(6, 6), cmap="gray")  # <- cause
    plt.close(fig)

slices = torch.rand(20, 36)
autoencoder = nn.Sequential(nn.Linear(36, 8), nn.ReLU(), nn.Linear(8, 36), nn.Sigmoid())
# %% fixed setup
import matplotlib.pyplot as plt

def show(*images):
    fig, axes = plt.subplots(1, len(images))
    for ax, image in zip(axes, images):
        ax.imshow(image.detach().cpu().view(6, 6), cmap="gray")
    plt.close(fig)

slices = torch.rand(20, 36)
autoencoder = nn.Sequential(nn.Linear(36, 8), nn.ReLU(), nn.Linear(8, 36), nn.Sigmoid())
# %% check
opt = torch.optim.Adam(autoencoder.parameters(), lr=0.01)
for epoch in range(6):
    opt.zero_grad()
    F.mse_loss(autoencoder(slices), slices).backward()
    opt.step()
autoencoder.eval()
show(slices[0], autoencoder(slices[0]))

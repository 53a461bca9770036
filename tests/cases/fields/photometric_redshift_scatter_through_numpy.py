"""Every fifth epoch a redshift network reports the usual robust scatter; the report crashes."""
# expect: needs-detach
# raises: Can't call numpy() on Tensor that requires grad

# %% setup
import numpy as np

def nmad(z_photo, z_spec):
    delta = np.asarray((z_photo - z_spec) / (1 + z_spec))  # <- cause
    return 1.48 * np.median(np.abs(delta - np.median(delta)))

colours = torch.from_numpy(np.random.randn(80, 4)).float()
z_spec = 0.6 + 0.2 * colours[:, 0].tanh()
net = nn.Sequential(nn.Linear(4, 12), nn.SiLU(), nn.Linear(12, 1), nn.Flatten(0))
# %% fixed setup
import numpy as np

def nmad(z_photo, z_spec):
    delta = np.asarray(((z_photo - z_spec) / (1 + z_spec)).detach())
    return 1.48 * np.median(np.abs(delta - np.median(delta)))

colours = torch.from_numpy(np.random.randn(80, 4)).float()
z_spec = 0.6 + 0.2 * colours[:, 0].tanh()
net = nn.Sequential(nn.Linear(4, 12), nn.SiLU(), nn.Linear(12, 1), nn.Flatten(0))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
print("catalogue median", np.median(z_spec.numpy()))
for epoch in range(1, 11):
    z_photo = net(colours)
    loss = F.smooth_l1_loss(z_photo, z_spec)
    opt.zero_grad()
    loss.backward()
    opt.step()
    if epoch % 5 == 0:
        print(epoch, loss.item(), nmad(z_photo, z_spec))

"""An autoencoder's reconstructions are all alike."""
# expect: learning-rate-too-high

# %% setup
data = torch.sigmoid(2 * torch.randn(256, 3) @ torch.randn(3, 20))
def train(model, epochs, lr=1e-3):
    optimizer = torch.optim.RMSprop(model.parameters(), lr=lr)  # <- cause
    for _ in range(epochs):
        for x in data.split(32):
            loss = F.mse_loss(model(x), x)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
# %% check
ae = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 4), nn.ReLU(), nn.Linear(4, 20), nn.Sigmoid())
train(ae, 20, lr=0.3)  # <- cause
# %% fixed check
ae = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 4), nn.ReLU(), nn.Linear(4, 20), nn.Sigmoid())
train(ae, 20, lr=0.005)
# %% proof
not F.mse_loss(ae(data), data) < 0.6 * data.var(0).mean()

"""A DataLoader cuts one long series into stretches, and the LSTM runs along each."""
# expect: none

# %% setup
from torch.utils.data import DataLoader, TensorDataset
wave = torch.linspace(0, 20, 121).sin()[:, None]
loader = DataLoader(TensorDataset(wave[:-1], wave[1:]), batch_size=20)
lstm, head = nn.LSTM(1, 6), nn.Linear(6, 1)
# %% check
opt = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=0.02)
for epoch in range(4):
    for xb, yb in loader:
        loss = F.mse_loss(head(lstm(xb)[0]), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()

"""A Lightning model logs losses in the millions."""
# expect: learning-rate-too-high

# %% setup
import logging
import lightning as L
logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
x = torch.randn(160, 5)
y = x[:, :1] * x[:, 1:2]
class Regressor(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(5, 32), nn.GELU(), nn.Linear(32, 1))
    def training_step(self, batch, index):
        return F.mse_loss(self.net(batch[0]), batch[1])
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e2)  # <- cause
# %% check
model = Regressor()
trainer = L.Trainer(max_epochs=20, logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(model, torch.utils.data.DataLoader(list(zip(x, y)), 32))
# %% fixed setup
import logging
import lightning as L
logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
x = torch.randn(160, 5)
y = x[:, :1] * x[:, 1:2]
class Regressor(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(5, 32), nn.GELU(), nn.Linear(32, 1))
    def training_step(self, batch, index):
        return F.mse_loss(self.net(batch[0]), batch[1])
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-2)
# %% proof
not F.mse_loss(model.net(x), y) < 0.5 * y.var()

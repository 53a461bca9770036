"""CrossEntropyLoss rejects the labels of my custom Dataset."""
# expect: dtype-mismatch
# raises: Long
# needs: indexing

# %% setup
import numpy as np
class Flowers(torch.utils.data.Dataset):
    def __init__(self, features, species):
        self.x = torch.FloatTensor(features)
        self.y = torch.FloatTensor(species)  # <- cause
    def __len__(self):
        return len(self.x)
    def __getitem__(self, i):
        return self.x[i], self.y[i]
features = np.random.randn(60, 4)
loader = torch.utils.data.DataLoader(Flowers(features, features[:, :3].argmax(1)), batch_size=20)
model = nn.Linear(4, 3)
# %% check
opt = torch.optim.SGD(model.parameters(), lr=0.3)
for epoch in range(8):
    for x, y in loader:
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
# %% fixed setup
import numpy as np
class Flowers(torch.utils.data.Dataset):
    def __init__(self, features, species):
        self.x = torch.FloatTensor(features)
        self.y = torch.LongTensor(species)
    def __len__(self):
        return len(self.x)
    def __getitem__(self, i):
        return self.x[i], self.y[i]
features = np.random.randn(60, 4)
loader = torch.utils.data.DataLoader(Flowers(features, features[:, :3].argmax(1)), batch_size=20)
model = nn.Linear(4, 3)

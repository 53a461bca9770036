"""A demand model is shrunk and perturbed before it goes on with a second year of data; the hand-over raises."""
# expect: inplace-on-leaf
# raises: a leaf Variable that requires grad is being used in an in-place operation

# %% setup
from torch.utils.data import DataLoader, TensorDataset

def year(days):
    weather = torch.randn(days, 5)
    return TensorDataset(weather, weather[:, :1].abs() + weather[:, 1:2] + 0.1 * torch.randn(days, 1))

def shrink_and_perturb(model):
    for weight in model.parameters():
        weight.mul_(0.6).add_(0.01 * torch.randn_like(weight))  # <- cause

net = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 1))
plan = [(year(365), 60), (year(366), 25)]
# %% fixed setup
from torch.utils.data import DataLoader, TensorDataset

def year(days):
    weather = torch.randn(days, 5)
    return TensorDataset(weather, weather[:, :1].abs() + weather[:, 1:2] + 0.1 * torch.randn(days, 1))

def shrink_and_perturb(model):
    for weight in model.parameters():
        with torch.no_grad():
            weight.mul_(0.6).add_(0.01 * torch.randn_like(weight))

net = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 1))
plan = [(year(365), 60), (year(366), 25)]
# %% check
for number, (data, epochs) in enumerate(plan):
    if number:
        shrink_and_perturb(net)
    loader = DataLoader(data, batch_size=16, shuffle=True)
    opt = torch.optim.SGD(net.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(opt, 0.03, total_steps=epochs * len(loader))
    for epoch in range(epochs):
        for weather, demand in loader:
            loss = F.huber_loss(net(weather), demand)
            opt.zero_grad()
            loss.backward()
            opt.step()
            schedule.step()
    print(f"year {number}: {loss.item():.4f}")
